#include "geom/joint_pairs.h"

#include "base/check.h"
#include "base/groups.h"

/* How far a joint may be from its partner's mirror image, relative to the character's size. */
static const double TOLERANCE = 1e-3;
/* A bone with an end farther than this from the plane is on one side. */
static const double OFF_PLANE = 0.01;
static const double LEAST_MATCHED = 0.8;
enum { MOST_PLANES = 32, MOST_SIBLINGS = 1024 };

typedef struct {
    const ost_skeleton *skeleton;
    int32_t *order;
    ost_groups children; /* The joints, grouped by their parent's index plus one. */
    int32_t *sizes;      /* By joint: how many joints in its subtree deform. May be NULL. */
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

/* Whether both joints deform or neither does, and likewise their subtrees. Without `sizes`, any two
 * joints are alike. */
static bool deform_alike(const joint_tree *tree, int32_t a, int32_t b)
{
    return !tree->sizes || (tree->skeleton->deform[a] == tree->skeleton->deform[b] &&
                            !tree->sizes[a] == !tree->sizes[b]);
}

/* Returns a joint's mirror image among the candidates, or -1. Where several have their heads at the
 * mirrored position, the one with the nearest tail wins. */
static int32_t find_image(const joint_tree *tree, ost_plane plane, int32_t joint,
                          const int32_t *candidates, int32_t count)
{
    const ost_skeleton *skeleton = tree->skeleton;
    ost_vec3 head = image_of(plane, skeleton->heads[joint]),
             tail = image_of(plane, skeleton->tails[joint]);
    int32_t best = -1;
    double least = INFINITY;
    for (int32_t i = 0; i < count; i++) {
        int32_t other = candidates[i];
        double miss = ost_distance(skeleton->tails[other], tail);
        if (ost_distance(skeleton->heads[other], head) <= tree->tolerance && miss < least &&
            deform_alike(tree, joint, other))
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
        int32_t among = parent >= 0 && images[parent] >= 0 ? images[parent] : parent;
        images[joint] =
            find_image(tree, plane, joint, children_of(tree, among), sibling_count(tree, among));
    }
    for (int32_t j = 0; j < skeleton->count; j++) {
        if (images[j] >= 0 && images[images[j]] != j)
            images[j] = -1;
        count += images[j] >= 0 && skeleton->deform[j];
    }
    return count;
}

/* Sets the plane halfway between two sibling joints,
 * and returns whether they could be a mirror pair. */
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
                                 ost_joint_symmetry *symmetry, ost_memory *memory)
{
    const ost_skeleton *skeleton = tree->skeleton;
    bool *above_image = OST_TEMP(memory, bool, skeleton->count);
    symmetry->one_sided = OST_KEEP(memory, bool, skeleton->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = skeleton->count - 1; i >= 0; i--) {
        int32_t joint = tree->order[i], parent = skeleton->parents[joint];
        if (symmetry->images[joint] < 0 || symmetry->images[joint] == joint) {
            symmetry->images[joint] = joint;
            symmetry->one_sided[joint] =
                is_off_plane(plane, skeleton->heads[joint], tolerance) ||
                (!above_image[joint] && is_off_plane(plane, skeleton->tails[joint], tolerance));
        }
        if (parent >= 0)
            above_image[parent] |=
                above_image[joint] || (skeleton->deform[joint] && !symmetry->one_sided[joint]);
    }
    return OST_OK;
}

ost_status ost_find_joint_symmetry(const ost_skeleton *skeleton, double unit,
                                   ost_joint_symmetry *symmetry, ost_memory *memory,
                                   ost_error *error)
{
    *symmetry = (ost_joint_symmetry){0};
    joint_tree tree = {.skeleton = skeleton, .tolerance = TOLERANCE * unit};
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
    symmetry->plane = fit_plane(skeleton, images, plane);
    symmetry->images = images;
    return find_one_sided(&tree, symmetry->plane, OFF_PLANE * unit, symmetry, memory);
}

ost_status ost_pair_joints(const ost_skeleton *skeleton, ost_plane plane, int32_t *images,
                           ost_memory *memory, ost_error *error)
{
    int32_t count = skeleton->count, unpaired_count = 0;
    OST_TRY(ost_check_indices("images", images, count, 1, count, "joints", error));
    int32_t *unpaired = OST_TEMP(memory, int32_t, count), *found = OST_TEMP(memory, int32_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_box box = ost_empty_box();
    for (int32_t j = 0; j < count; j++)
        ost_box_include(&box, skeleton->heads[j]);
    joint_tree tree = {.skeleton = skeleton, .tolerance = TOLERANCE * ost_box_diagonal(box)};
    for (int32_t j = 0; j < count; j++) {
        found[j] = images[j];
        if (images[j] == j && is_off_plane(plane, skeleton->heads[j], tree.tolerance))
            unpaired[unpaired_count++] = j;
    }
    for (int32_t i = 0; i < unpaired_count; i++) {
        int32_t image = find_image(&tree, plane, unpaired[i], unpaired, unpaired_count);
        found[unpaired[i]] = image < 0 ? unpaired[i] : image;
    }
    for (int32_t j = 0; j < count; j++)
        images[j] = found[found[j]] == j ? found[j] : j;
    return OST_OK;
}
