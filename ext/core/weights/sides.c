#include "weights/sides.h"

#include <string.h>

#include "geom/joint_pairs.h"

/* Two mirrored nodes are not averaged at all once one-sided joints have this
 * much weight on them. */
static const double ONE_SIDED_FADE = 0.1;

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
    ost_joint_symmetry symmetry;
    OST_TRY(ost_find_joint_symmetry(skeleton, surface->unit, &symmetry, memory, error));
    *sides = (ost_sides){.joints = symmetry.images, .one_sided = symmetry.one_sided};
    return sides->joints ? pair_nodes(surface, symmetry.plane, sides, memory) : OST_OK;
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
