#include "weights/sides.h"

#include "base/pool.h"
#include "geom/joint_pairs.h"

/* Two mirrored nodes are not averaged at all once one-sided joints have this
 * much weight on them. */
static const double ONE_SIDED_FADE = 0.1;

ost_status ost_pair_nodes(const ost_surface *surface, ost_plane plane, int32_t *nodes,
                          ost_memory *memory)
{
    bool *asymmetric = OST_TEMP(memory, bool, surface->shell_count);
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
    ost_joint_symmetry symmetry;
    OST_TRY(ost_find_joint_symmetry(skeleton, surface->unit, &symmetry, memory, error));
    *sides = (ost_sides){.joints = symmetry.images, .one_sided = symmetry.one_sided};
    if (!sides->joints)
        return OST_OK;
    sides->nodes = OST_KEEP(memory, int32_t, surface->node_count);
    return ost_pair_nodes(surface, symmetry.plane, sides->nodes, memory);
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

typedef struct {
    const ost_sides *sides;
    ost_node_weights before, *after;
} symmetrizing_work;

static void symmetrize_rows(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const symmetrizing_work *job = context;
    for (int64_t n = begin; n < end; n++) {
        ost_row own = ost_row_of(&job->before, n),
                row = {ost_row_of(job->after, n).items, own.count};
        for (int32_t i = 0; i < own.count; i++)
            row.items[i] = own.items[i];
        int32_t image = job->sides->nodes[n];
        job->after->counts[n] =
            image < 0 ? own.count
                      : mix_with_image(job->sides, row, ost_row_of(&job->before, image));
    }
}

ost_status ost_symmetrize_weights(const ost_sides *sides, ost_node_weights *weights,
                                  ost_memory *memory)
{
    symmetrizing_work job = {sides, *weights, weights};
    const int32_t *counts = job.before.counts, size = weights->node_count;
    weights->starts = OST_KEEP(memory, int32_t, size);
    weights->counts = OST_KEEP(memory, int32_t, size);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < size; n++)
        weights->counts[n] = counts[n] + (sides->nodes[n] < 0 ? 0 : counts[sides->nodes[n]]);
    OST_TRY(ost_reserve_rows(weights, memory));
    ost_loop_run(
        &(ost_loop){.body = symmetrize_rows, .context = &job, .count = size, .grain = 4096});
    return OST_OK;
}
