#include "weights/edit/motion_layers.h"

#include "base/pool.h"

/* A gap is a fault once it has grown by over WIDE_GAP, and by over GAP_PER_TURN for each radian
 * that the joint turns. */
static const double WIDE_GAP = 0.008, GAP_PER_TURN = 0.02;
/* A node pokes through at LEAST_POKE above the shell that covered it,
 * and more than slightly at DEEP_POKE. */
static const double LEAST_POKE = 0.003, DEEP_POKE = 0.01;
/* A shell is enclosed if this fraction of it is hidden at rest. */
static const double ENCLOSED = 0.8;
/* A joint is a socket if the fractions of two shells that it moves differ by this much. */
static const double SOCKET = 0.65;
/* A joint with this much weight on a node counts as moving it alone. */
static const double WHOLE = 0.99;
enum { LEAST_FREE_IN_POSE = 8, MAX_WALK_STEPS = 128, MOST_FAN = 32, SHELL_SAMPLES = 48 };
/* How many generations apart two joints may be, to be near relatives or relatives at all. */
enum { NEAR_GENERATIONS = 4, ANY_GENERATIONS = 32 };

typedef struct {
    int32_t probe;
    double gap; /* How far the probe has moved from the surface that it touched, or 0. */
    /* The covering surface that the probe may have crossed, or NULL. */
    const ost_probe_hit *cover;
} suspect;

typedef struct {
    const ost_moving_skin *skin;
    const ost_probes *probes;
    const bool *solid;
    suspect *suspects;
    ost_bvh bvh; /* The BVH of the posed surface. */
} layer_work;

ost_status ost_find_solid_shells(const ost_moving_skin *skin, bool **solid, ost_memory *memory)
{
    const ost_surface *surface = &skin->surface;
    int32_t *joints = OST_TEMP(memory, int32_t, surface->shell_count);
    *solid = OST_KEEP(memory, bool, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++)
        joints[surface->shell[n]] = ost_main_joint(skin, n), (*solid)[surface->shell[n]] = true;
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (ost_weight_in(ost_row_of(&skin->rows, n), joints[surface->shell[n]]) < WHOLE)
            (*solid)[surface->shell[n]] = false;
    }
    return OST_OK;
}

/* Returns the distance from the point to the surface around `triangle`, by a greedy walk over that
 * surface. So one layer may slide over another,
 * and no other surface that comes near can hide a gap. */
static double distance_to_sheet(const ost_moving_skin *skin, const ost_vec3 *points,
                                int32_t triangle, ost_vec3 point)
{
    const ost_triangle *triangles = skin->surface.triangles;
    double least = ost_distance(point, ost_nearest_on_triangle(points, triangles[triangle], point));
    for (int32_t step = 0, from = -1; triangle != from && step < MAX_WALK_STEPS; step++) {
        from = triangle;
        for (int k = 0; k < 3; k++) {
            const int32_t *starts = skin->corners.starts + triangles[from].v[k];
            for (int32_t i = starts[0]; i < starts[1] && i < starts[0] + MOST_FAN; i++) {
                int32_t next = skin->corners.items[i] / 3;
                double distance =
                    ost_distance(point, ost_nearest_on_triangle(points, triangles[next], point));
                if (distance < least * (1 - 1e-9))
                    least = distance, triangle = next;
            }
        }
    }
    return least;
}

static bool is_below(const ost_moving_skin *skin, int32_t joint, int32_t ancestor, int generations)
{
    for (int step = 0; joint >= 0 && step <= generations; step++) {
        if (joint == ancestor)
            return true;
        joint = skin->skeleton->parents[joint];
    }
    return false;
}

/* Whether two nodes should stay together in a pose. Nodes on different limbs or fingers need not,
 * and nor need the parts of a robot, an eye and its lids, or the lips. */
static bool belong_together(const layer_work *work, int32_t node, int32_t other)
{
    const ost_moving_skin *skin = work->skin;
    int32_t a = ost_main_joint(skin, node), b = ost_main_joint(skin, other);
    if (a < 0 || b < 0 || skin->check->parts[a] == OST_PART_EYE ||
        skin->check->parts[b] == OST_PART_EYE)
        return false;
    if (work->solid[skin->surface.shell[node]] && work->solid[skin->surface.shell[other]])
        return false;
    return is_below(skin, a, b, NEAR_GENERATIONS) || is_below(skin, b, a, NEAR_GENERATIONS);
}

/* Returns the distance from the posed node to where the weights
 * of the node `other` would put it. */
static double slip(const ost_moving_skin *skin, int32_t node, int32_t other)
{
    return ost_distance(skin->posed[node],
                        ost_skin_like_node(skin, other, skin->surface.points[node]));
}

static suspect screen_probe(const layer_work *work, int32_t index)
{
    const ost_moving_skin *skin = work->skin;
    const ost_probe *probe = &work->probes->items[index];
    const ost_probe_hit *contact = &probe->contact;
    suspect found = {index, 0, NULL};
    int32_t node = probe->node;
    if (contact->triangle >= 0 && slip(skin, node, contact->node) > WIDE_GAP &&
        belong_together(work, node, contact->node)) {
        double gap = distance_to_sheet(skin, skin->posed, contact->triangle, skin->posed[node]) -
                     contact->distance;
        found.gap = gap > WIDE_GAP ? gap : 0;
    }
    double most = LEAST_POKE;
    for (int k = 0; k < OST_PROBE_COVERS; k++) {
        const ost_probe_hit *cover = &probe->covers[k];
        double excess = cover->triangle < 0 ? 0 : slip(skin, node, cover->node) - cover->distance;
        if (excess > most && belong_together(work, node, cover->node))
            most = excess, found.cover = cover;
    }
    return found;
}

/* Returns how far the node stands above the shell that covered it, if the ray back to its place
 * under the cover crosses that shell; otherwise 0. A node that only slid out past a hem has not
 * poked through. */
static double poke_height(const layer_work *work, int32_t node, const ost_probe_hit *cover)
{
    const ost_moving_skin *skin = work->skin;
    ost_ray back = {skin->posed[node],
                    ost_skin_like_node(skin, cover->node, skin->surface.points[node]),
                    skin->surface.shell[cover->node], node, OST_PROBE_RAY_STEPS};
    ost_hit hit = ost_first_hit(&work->bvh, &back);
    return hit.triangle < 0 ? 0 : distance_to_sheet(skin, skin->posed, hit.triangle, back.from);
}

typedef struct {
    double carried, hidden;
} shell_fractions;

/* Estimates the fraction of the node's shell that the joint moves, and the fraction that is hidden
 * at rest. */
static shell_fractions sample_shell(const layer_work *work, int32_t node, int32_t joint)
{
    const ost_groups *groups = &work->probes->by_shell;
    const int32_t *starts = groups->starts + work->skin->surface.shell[node];
    shell_fractions fractions = {0, 0};
    for (int64_t i = 0; i < SHELL_SAMPLES && starts[1] > starts[0]; i++) {
        int64_t at = starts[0] + i * (starts[1] - starts[0]) / SHELL_SAMPLES;
        const ost_probe *probe = &work->probes->items[groups->items[at]];
        fractions.hidden += probe->hidden;
        fractions.carried +=
            is_below(work->skin, ost_main_joint(work->skin, probe->node), joint, ANY_GENERATIONS);
    }
    return (shell_fractions){fractions.carried / (double)SHELL_SAMPLES,
                             fractions.hidden / (double)SHELL_SAMPLES};
}

static int32_t joint_between(const ost_moving_skin *skin, int32_t node, int32_t other)
{
    return ost_separating_joint(skin, ost_row_of(&skin->rows, node), ost_row_of(&skin->rows, other),
                                skin->surface.points[node]);
}

/* Returns the node's poke-through fault, if it has one. A joint that moves one of the two shells
 * and not the other is a socket, as on a doll's arm, and the sunken end of such a part is meant to
 * show. An enclosed shell, such as teeth, is never meant to. */
static ost_node_fault judge_poke(const layer_work *work, int32_t node, const ost_probe_hit *cover)
{
    double height = poke_height(work, node, cover);
    if (height <= LEAST_POKE)
        return (ost_node_fault){0};
    int32_t joint = joint_between(work->skin, node, cover->node);
    shell_fractions own = sample_shell(work, node, joint);
    bool enclosed = own.hidden >= ENCLOSED;
    if (!enclosed && fabs(own.carried - sample_shell(work, cover->node, joint).carried) > SOCKET)
        return (ost_node_fault){0};
    return (ost_node_fault){height, OST_MOTION_POKE, joint, !enclosed && height < DEEP_POKE};
}

/* Returns the probe's gap as a fault, if it is one. Linear blend skinning parts any two layers a
 * little at a sharp bend, so the tolerance grows with the turn.
 * A gap that the jaw opens is a mouth. */
static ost_node_fault judge_gap(const ost_moving_skin *skin, const ost_probe *probe, double gap)
{
    int32_t joint = joint_between(skin, probe->node, probe->contact.node);
    if (skin->check->parts[joint] == OST_PART_JAW ||
        gap <= GAP_PER_TURN * ost_turn_chord(skin, joint))
        return (ost_node_fault){0};
    return (ost_node_fault){gap, OST_MOTION_GAP, joint, false};
}

static void confirm_suspects(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const layer_work *work = context;
    const ost_moving_skin *skin = work->skin;
    for (const suspect *one = work->suspects + begin; one < work->suspects + end; one++) {
        const ost_probe *probe = &work->probes->items[one->probe];
        ost_node_fault fault = {0};
        if (one->cover)
            fault = judge_poke(work, probe->node, one->cover);
        if (fault.size == 0 && one->gap > 0)
            fault = judge_gap(skin, probe, one->gap);
        if (fault.size > 0 &&
            ost_is_exposed(skin, work->probes, &work->bvh, probe->node, LEAST_FREE_IN_POSE))
            skin->faults[probe->node] = fault;
    }
}

ost_status ost_check_layers(const ost_moving_skin *skin, const ost_probes *probes,
                            const bool *solid, ost_memory *memory)
{
    const ost_surface *surface = &skin->surface;
    layer_work work = {skin,
                       probes,
                       solid,
                       OST_TEMP(memory, suspect, probes->count),
                       {.points = skin->posed,
                        .triangles = surface->triangles,
                        .triangle_count = surface->triangle_count,
                        .groups = surface->shell}};
    if (memory->failed)
        return OST_NO_MEMORY;
    int32_t count = 0;
    for (int32_t p = 0; p < probes->count; p++) {
        work.suspects[count] = screen_probe(&work, p);
        count += work.suspects[count].gap > 0 || work.suspects[count].cover;
    }
    if (count == 0)
        return OST_OK;
    OST_TRY(ost_build_bvh(&work.bvh, memory));
    ost_loop_run(
        &(ost_loop){.body = confirm_suspects, .context = &work, .count = count, .grain = 32});
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (probes->of_node[n] >= 0)
            skin->faults[n] = skin->faults[probes->items[probes->of_node[n]].node];
    }
    return OST_OK;
}
