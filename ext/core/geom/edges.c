#include "geom/edges.h"

#include "base/groups.h"

ost_status ost_reserve_edges(int32_t triangle_count, ost_edges *edges, ost_memory *memory)
{
    int32_t side_count = 3 * triangle_count;
    *edges = (ost_edges){0, OST_KEEP(memory, ost_edge, side_count),
                         OST_KEEP(memory, int32_t, side_count + 1),
                         OST_KEEP(memory, int32_t, side_count)};
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

ost_status ost_find_edges(const ost_triangle *triangles, int32_t triangle_count,
                          int32_t vertex_count, ost_edges *edges, ost_memory *memory)
{
    int32_t side_count = 3 * triangle_count;
    int32_t *low = OST_TEMP(memory, int32_t, side_count);
    int32_t *high = OST_TEMP(memory, int32_t, side_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < triangle_count; t++) {
        for (int k = 0; k < 3; k++) {
            int32_t from = triangles[t].v[k], to = triangles[t].v[(k + 1) % 3];
            low[3 * t + k] = from < to ? from : to;
            high[3 * t + k] = from < to ? to : from;
        }
    }

    /* Two counting sorts stay linear however many edges meet at one vertex. */
    ost_groups by_high, by_low;
    OST_TRY(ost_group_by_key(high, NULL, side_count, vertex_count, &by_high, memory));
    OST_TRY(ost_group_by_key(low, by_high.items, side_count, vertex_count, &by_low, memory));

    int32_t count = 0;
    for (int32_t v = 0; v < vertex_count; v++) {
        int32_t last = -1;
        for (int32_t i = by_low.starts[v]; i < by_low.starts[v + 1]; i++) {
            int32_t side = edges->sides[i] = by_low.items[i];
            if (high[side] == last)
                continue;
            last = high[side];
            edges->ends[count] = (ost_edge){v, last};
            edges->first_side[count++] = i;
        }
    }
    edges->first_side[count] = side_count;
    edges->count = count;
    return OST_OK;
}

bool ost_is_closed(const ost_edges *edges)
{
    for (int32_t e = 0; e < edges->count; e++) {
        if (ost_side_count(edges, e) != 2)
            return false;
    }
    return true;
}
