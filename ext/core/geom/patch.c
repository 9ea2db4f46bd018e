#include "geom/patch.h"

#include <string.h>

#include "base/groups.h"
#include "geom/laplacian.h"

/* Whether a corner of the triangle lies in a ring up to `last_ring`. `reached` is by node: 0, or
 * one more than the node's ring. */
static bool touches(const uint8_t *reached, ost_triangle triangle, int last_ring)
{
    bool any = false;
    for (int k = 0; k < 3; k++)
        any |= reached[triangle.v[k]] > 0 && reached[triangle.v[k]] <= last_ring + 1;
    return any;
}

static void grow_rings(const ost_surface *surface, int rings, uint8_t *reached)
{
    for (int ring = 0; ring < rings; ring++) {
        for (int32_t e = 0; e < surface->edges.count; e++) {
            ost_edge ends = surface->edges.ends[e];
            if (reached[ends.low] == ring + 1 && !reached[ends.high])
                reached[ends.high] = (uint8_t)(ring + 2);
            else if (reached[ends.high] == ring + 1 && !reached[ends.low])
                reached[ends.low] = (uint8_t)(ring + 2);
        }
    }
}

static ost_status choose_members(const ost_surface *surface, const uint8_t *reached, int rings,
                                 ost_patch *patch, ost_memory *memory)
{
    for (int32_t n = 0; n < surface->node_count; n++) {
        patch->count += reached[n] > 0;
        patch->free_count += reached[n] == 1;
    }
    for (int32_t t = 0; t < surface->triangle_count; t++)
        patch->triangle_count += touches(reached, surface->triangles[t], rings - 1);
    patch->node = OST_KEEP(memory, int32_t, patch->count);
    patch->of_node = OST_KEEP(memory, int32_t, surface->node_count);
    patch->points = OST_KEEP(memory, ost_vec3, patch->count);
    patch->triangles = OST_KEEP(memory, ost_triangle, patch->triangle_count);
    if (memory->failed)
        return OST_NO_MEMORY;

    int32_t next[2] = {0, patch->free_count}, count = 0;
    for (int32_t n = 0; n < surface->node_count; n++) {
        int32_t m = patch->of_node[n] = reached[n] ? next[reached[n] > 1]++ : -1;
        if (m < 0)
            continue;
        patch->node[m] = n;
        patch->points[m] = surface->points[n];
    }
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        const int32_t *v = surface->triangles[t].v, *member = patch->of_node;
        if (touches(reached, surface->triangles[t], rings - 1))
            patch->triangles[count++] = (ost_triangle){{member[v[0]], member[v[1]], member[v[2]]}};
    }
    return OST_OK;
}

/* Returns the member that is `offset` corners after `corner` in the same triangle. */
static int32_t next_to(const ost_patch *patch, int32_t corner, int offset)
{
    return patch->triangles[corner / 3].v[(corner + offset) % 3];
}

static ost_status build_adjacency(ost_patch *patch, int32_t edge_count, ost_memory *memory)
{
    int32_t corner_count = 3 * patch->triangle_count;
    ost_groups groups;
    OST_TRY(ost_group_by_key((const int32_t *)patch->triangles, NULL, corner_count, patch->count,
                             &groups, memory));
    /* By member: the last member that listed it as a neighbour, plus one. */
    int32_t *listed_for = OST_TEMP(memory, int32_t, patch->count);
    patch->first_corner = OST_KEEP(memory, int32_t, patch->count + 1);
    patch->corners = OST_KEEP(memory, int32_t, corner_count);
    patch->first_neighbour = OST_KEEP(memory, int32_t, patch->count + 1);
    patch->neighbours = OST_KEEP(
        memory, int32_t, 2 * (int64_t)(edge_count < corner_count ? edge_count : corner_count));
    if (memory->failed)
        return OST_NO_MEMORY;
    memcpy(patch->first_corner, groups.starts, ((size_t)patch->count + 1) * sizeof(int32_t));
    memcpy(patch->corners, groups.items, (size_t)corner_count * sizeof(int32_t));

    int32_t count = 0;
    for (int32_t m = 0; m < patch->count; m++) {
        for (int32_t i = patch->first_corner[m]; i < patch->first_corner[m + 1]; i++) {
            for (int offset = 1; offset <= 2; offset++) {
                int32_t other = next_to(patch, patch->corners[i], offset);
                if (listed_for[other] != m + 1)
                    patch->neighbours[count++] = other;
                listed_for[other] = m + 1;
            }
        }
        patch->first_neighbour[m + 1] = count;
    }
    return OST_OK;
}

ost_status ost_cut_patch(const ost_surface *surface, const bool *is_free, int rings,
                         ost_patch *patch, ost_memory *memory)
{
    uint8_t *reached = OST_TEMP(memory, uint8_t, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++)
        reached[n] = is_free[n];
    grow_rings(surface, rings, reached);
    *patch = (ost_patch){.node_count = surface->node_count};
    OST_TRY(choose_members(surface, reached, rings, patch, memory));
    return build_adjacency(patch, surface->edges.count, memory);
}

static double mean_perimeter(const ost_patch *patch)
{
    double sum = 0;
    for (int32_t corner = 0; corner < 3 * patch->triangle_count; corner++)
        sum += ost_distance(patch->points[next_to(patch, corner, 0)],
                            patch->points[next_to(patch, corner, 1)]);
    return ost_max(sum / ost_max(patch->triangle_count, 1), 1e-12);
}

ost_status ost_measure_patch(const ost_patch *patch, double margin, ost_patch_metric *metric,
                             ost_memory *memory)
{
    /* By member: its entry in `neighbours`, for the current row. */
    int32_t *slot = OST_TEMP(memory, int32_t, patch->count);
    *metric = (ost_patch_metric){
        .side_weights = OST_KEEP(memory, double, 3 * patch->triangle_count),
        .weights = OST_KEEP(memory, double, patch->first_neighbour[patch->count]),
        .areas = OST_KEEP(memory, double, patch->count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;

    ost_mollification mollification = {margin, margin * mean_perimeter(patch)};
    for (int64_t t = 0; t < patch->triangle_count; t++) {
        double *sides = metric->side_weights + 3 * t;
        ost_measure_triangle(patch->points, patch->triangles[t], mollification, sides,
                             metric->areas);
        for (int k = 0; k < 3; k++)
            sides[k] /= 2;
    }
    for (int32_t m = 0; m < patch->count; m++) {
        for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++)
            slot[patch->neighbours[i]] = i;
        for (int32_t i = patch->first_corner[m]; i < patch->first_corner[m + 1]; i++) {
            int32_t leaving = patch->corners[i], arriving = leaving / 3 * 3 + (leaving + 2) % 3;
            metric->weights[slot[next_to(patch, leaving, 1)]] += metric->side_weights[leaving];
            metric->weights[slot[next_to(patch, leaving, 2)]] += metric->side_weights[arriving];
        }
    }
    return OST_OK;
}
