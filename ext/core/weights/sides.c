#include "weights/sides.h"

#include <string.h>

#include "base/groups.h"

/* How far a joint may be from its partner's mirror image, in the surface's frame. */
static const double TOLERANCE = 1e-3;
/* A bone with an end farther than this from the plane is on one side. */
static const double OFF_PLANE = 0.01;
static const double LEAST_MATCHED = 0.8;
/* Two mirrored nodes are not averaged at all once one-sided joints have this much weight on
 * them. */
static const double ONE_SIDED_FADE = 0.1;
enum { MOST_PLANES = 32, MOST_SIBLINGS = 1024 };

typedef struct {
    const ost_skeleton *skeleton;
    int32_t *order;
    ost_groups children; /* The joints, grouped by their parent's index plus one. */
    int32_t *sizes;      /* By joint: how many joints in its subtree deform. */
    double tolerance;
} joint_tree;

static int32_t sibling_count(const joint_tree *tree, int32_t parent)
{
    int32_t count = tree->children.starts[parent + 2] - tree->children.starts[parent + 1];
    return count < MOST_SIBLINGS ? count : MOST_SIBLINGS;
}

static const int32_t *children_of(const joint_tree *tree, int32_t parent)
{
    return tree->children.items + tree->children.starts[parent + 1];
}

static ost_vec3 image_of(ost_plane plane, ost_vec3 point)
{
    return ost_add(plane.point, ost_reflect(ost_sub(point, plane.point), plane.normal));
}

/* Returns a joint's mirror image among the children of `among`, or -1. Where several have their
 * heads at the mirrored position, the one with the nearest tail wins. */
static int32_t find_image(const joint_tree *tree, ost_plane plane, int32_t joint, int32_t among)
{
    const ost_skeleton *skeleton = tree->skeleton;
    ost_vec3 head = image_of(plane, skeleton->heads[joint]),
             tail = image_of(plane, skeleton->tails[joint]);
    int32_t best = -1;
    double least = INFINITY;
    for (int32_t i = 0; i < sibling_count(tree, among); i++) {
        int32_t other = children_of(tree, among)[i];
        double miss = ost_distance(skeleton->tails[other], tail);
        if (ost_distance(skeleton->heads[other], head) <= tree->tolerance && miss < least &&
            skeleton->deform[other] == skeleton->deform[joint] &&
            !tree->sizes[other] == !tree->sizes[joint])
            least = miss, best = other;
    }
    return best;
}

/* Sets `images` to each joint's mirror image across the plane, or -1. Returns how many deforming
 * joints have one. */
static int32_t match_joints(const joint_tree *tree, ost_plane plane, int32_t *images)
{
    const ost_skeleton *skeleton = tree->skeleton;
    int32_t count = 0;
    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = tree->order[i], parent = skeleton->parents[joint];
        images[joint] = find_image(tree, plane, joint,
                                   parent >= 0 && images[parent] >= 0 ? images[parent] : parent);
    }
    for (int32_t j = 0; j < skeleton->count; j++) {
        if (images[j] >= 0 && images[images[j]] != j)
            images[j] = -1;
        count += images[j] >= 0 && skeleton->deform[j];
    }
    return count;
}

/* Sets the plane halfway between two sibling joints, and returns whether they could be a mirror
 * pair. */
static bool bisect_siblings(const joint_tree *tree, int32_t a, int32_t b, ost_plane *plane)
{
    const ost_skeleton *skeleton = tree->skeleton;
    bool apart = ost_distance(skeleton->heads[a], skeleton->heads[b]) > tree->tolerance;
    const ost_vec3 *points = apart ? skeleton->heads : skeleton->tails;
    *plane = (ost_plane){ost_lerp(points[a], points[b], 0.5),
                         ost_normalize(ost_sub(points[a], points[b]))};
    int32_t parent = skeleton->parents[a];
    double off =
        parent < 0 ? 0 : ost_dot(ost_sub(skeleton->heads[parent], plane->point), plane->normal);
    return a < b && tree->sizes[a] > 0 && tree->sizes[b] > 0 && fabs(off) <= tree->tolerance &&
           ost_distance(points[a], points[b]) > tree->tolerance;
}

/* Tries the planes between siblings, and returns how many deforming joints the best one pairs.
 * `images` is work space. */
static int32_t find_plane(const joint_tree *tree, int32_t *images, ost_plane *best)
{
    int32_t most = 0, tried = 0;
    for (int32_t joint = 0; joint < tree->skeleton->count; joint++) {
        int32_t parent = tree->skeleton->parents[joint];
        for (int32_t i = 0; i < sibling_count(tree, parent) && tried < MOST_PLANES; i++) {
            ost_plane plane;
            if (!bisect_siblings(tree, joint, children_of(tree, parent)[i], &plane))
                continue;
            int32_t count = match_joints(tree, plane, images);
            tried++;
            if (count > most)
                most = count, *best = plane;
        }
    }
    return most;
}

/* Fits the plane to all the pairs of joints, since two hips alone are too close together to give an
 * accurate normal. */
static ost_plane fit_plane(const ost_skeleton *skeleton, const int32_t *images, ost_plane plane)
{
    ost_vec3 across = {0, 0, 0}, middle = plane.point;
    double count = 0;
    for (int32_t j = 0; j < skeleton->count; j++) {
        if (images[j] < 0)
            continue;
        ost_vec3 span = ost_sub(skeleton->heads[j], skeleton->heads[images[j]]);
        across = ost_add_scaled(across, span, ost_dot(span, plane.normal));
        middle = ost_lerp(middle, skeleton->heads[j], 1 / ++count);
    }
    return (ost_plane){middle, ost_length(across) > 0 ? ost_normalize(across) : plane.normal};
}

static bool is_off_plane(ost_plane plane, ost_vec3 point, double tolerance)
{
    return fabs(ost_dot(ost_sub(point, plane.point), plane.normal)) > tolerance;
}

/* Sets `one_sided`, and makes each unpaired joint its own image. A joint that starts in the plane
 * is still one-sided if its bone leaves the plane and no deforming descendant has a mirror image,
 * as with a bag that hangs from the spine. */
static ost_status find_one_sided(const joint_tree *tree, ost_plane plane, double tolerance,
                                 ost_sides *sides, ost_memory *memory)
{
    const ost_skeleton *skeleton = tree->skeleton;
    bool *above_image = OST_TEMP(memory, bool, skeleton->count);
    sides->one_sided = OST_KEEP(memory, bool, skeleton->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = skeleton->count - 1; i >= 0; i--) {
        int32_t joint = tree->order[i], parent = skeleton->parents[joint];
        if (sides->joints[joint] < 0 || sides->joints[joint] == joint) {
            sides->joints[joint] = joint;
            sides->one_sided[joint] =
                is_off_plane(plane, skeleton->heads[joint], tolerance) ||
                (!above_image[joint] && is_off_plane(plane, skeleton->tails[joint], tolerance));
        }
        if (parent >= 0)
            above_image[parent] |=
                above_image[joint] || (skeleton->deform[joint] && !sides->one_sided[joint]);
    }
    return OST_OK;
}

static ost_status pair_nodes(const ost_surface *surface, ost_plane plane, ost_sides *sides,
                             ost_memory *memory)
{
    bool *asymmetric = OST_TEMP(memory, bool, surface->shell_count);
    int32_t *nodes = sides->nodes = OST_KEEP(memory, int32_t, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(ost_find_partners(surface, plane, asymmetric, nodes, memory));
    for (int32_t n = 0; n < surface->node_count; n++)
        asymmetric[surface->shell[n]] |= nodes[n] < 0;
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (nodes[n] >= 0 &&
            (asymmetric[surface->shell[n]] || asymmetric[surface->shell[nodes[n]]]))
            nodes[n] = -1;
    }
    return OST_OK;
}

ost_status ost_find_sides(const ost_surface *surface, const ost_skeleton *skeleton,
                          ost_sides *sides, ost_memory *memory, ost_error *error)
{
    *sides = (ost_sides){0};
    joint_tree tree = {.skeleton = skeleton, .tolerance = TOLERANCE * surface->unit};
    int32_t *images = OST_KEEP(memory, int32_t, skeleton->count), deforming = 0;
    tree.sizes = OST_TEMP(memory, int32_t, skeleton->count);
    OST_TRY(memory->failed ? OST_NO_MEMORY
                           : ost_check_skeleton(skeleton, &tree.order, memory, error));
    for (int32_t i = skeleton->count - 1; i >= 0; i--) {
        int32_t joint = tree.order[i], parent = skeleton->parents[joint];
        deforming += skeleton->deform[joint];
        tree.sizes[joint] += skeleton->deform[joint];
        if (parent >= 0)
            tree.sizes[parent] += tree.sizes[joint];
        images[joint] = parent + 1;
    }
    OST_TRY(ost_group_by_key(images, NULL, skeleton->count, skeleton->count + 1, &tree.children,
                             memory));

    ost_plane plane = {0};
    if (find_plane(&tree, images, &plane) < ost_max(LEAST_MATCHED * deforming, 1))
        return OST_OK;
    match_joints(&tree, plane, images);
    plane = fit_plane(skeleton, images, plane);
    sides->joints = images;
    OST_TRY(find_one_sided(&tree, plane, OFF_PLANE * surface->unit, sides, memory));
    return pair_nodes(surface, plane, sides, memory);
}

double ost_one_sided_weight(const ost_sides *sides, ost_row row)
{
    double sum = 0;
    for (int32_t i = 0; i < row.count; i++)
        sum += sides->one_sided[row.items[i].joint] ? row.items[i].value : 0;
    return sum;
}

double ost_asymmetry(const ost_sides *sides, const ost_node_weights *weights, int32_t node)
{
    ost_row own = ost_row_of(weights, node), other = ost_row_of(weights, sides->nodes[node]);
    double shared = ost_max(ost_one_sided_weight(sides, own), ost_one_sided_weight(sides, other));
    for (int32_t i = 0; i < own.count; i++) {
        int32_t joint = own.items[i].joint;
        if (!sides->one_sided[joint])
            shared += ost_min(own.items[i].value, ost_weight_in(other, sides->joints[joint]));
    }
    return ost_max(ost_row_sum(own) + ost_row_sum(other) - 2 * shared, 0);
}

/* Blends the mirror image of `other` into `row`, which has room for both, and sorts it. Returns its
 * new length. */
static int32_t mix_with_image(const ost_sides *sides, ost_row row, ost_row other)
{
    double one_sided = ost_one_sided_weight(sides, row) + ost_one_sided_weight(sides, other);
    double blend = ost_max(1 - one_sided / ONE_SIDED_FADE, 0) / 2;
    for (int32_t i = 0; i < row.count; i++)
        row.items[i].value *= sides->one_sided[row.items[i].joint] ? 1 : (float)(1 - blend);
    for (int32_t k = 0; k < other.count && blend > 0; k++) {
        int32_t joint = sides->joints[other.items[k].joint], i = 0;
        if (sides->one_sided[joint])
            continue;
        while (i < row.count && row.items[i].joint != joint)
            i++;
        if (i == row.count)
            row.items[row.count++] = (ost_influence){joint, 0};
        row.items[i].value += (float)blend * other.items[k].value;
    }
    ost_sort_influences(row.items, row.count);
    return row.count;
}

ost_status ost_symmetrize_weights(const ost_sides *sides, ost_node_weights *weights,
                                  ost_memory *memory)
{
    ost_node_weights before = *weights;
    weights->starts = OST_KEEP(memory, int32_t, before.node_count);
    weights->counts = OST_KEEP(memory, int32_t, before.node_count);
    int64_t most = 2 * ost_count_influences(&before) + before.node_count;
    weights->items = OST_KEEP(memory, ost_influence, most > INT32_MAX ? -1 : most);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0, next = 0; n < before.node_count; n++) {
        ost_row own = ost_row_of(&before, n), row = {weights->items + next, own.count};
        memcpy(row.items, own.items, (size_t)own.count * sizeof *own.items);
        if (sides->nodes[n] >= 0)
            row.count = mix_with_image(sides, row, ost_row_of(&before, sides->nodes[n]));
        weights->starts[n] = next;
        weights->counts[n] = row.count;
        next += row.count > 0 ? row.count : 1;
    }
    return OST_OK;
}
