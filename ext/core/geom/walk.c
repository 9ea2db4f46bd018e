/* Dijkstra's algorithm. */
#include "geom/walk.h"

#include "base/heap.h"

ost_status ost_walk_from_seeds(const ost_walk *query, int32_t **nearest, ost_memory *memory)
{
    const ost_patch *graph = query->graph;
    int32_t *seed = *nearest = OST_TEMP(memory, int32_t, graph->count);
    ost_heap open = ost_new_heap(graph->count, query->costs, memory);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < graph->count; n++) {
        seed[n] = query->seeds[n] ? n : -1;
        if (query->seeds[n])
            ost_heap_push(&open, n, 0);
    }
    while (open.count > 0) {
        int32_t from = ost_heap_pop(&open);
        for (int32_t i = graph->first_neighbour[from]; i < graph->first_neighbour[from + 1]; i++) {
            int32_t to = graph->neighbours[i];
            double length = ost_distance(graph->points[from], graph->points[to]);
            double cost =
                open.cost[from] + length * (query->slowness[from] + query->slowness[to]) / 2;
            if (cost > query->limit || (seed[to] >= 0 && cost >= open.cost[to]))
                continue;
            seed[to] = seed[from];
            ost_heap_push(&open, to, cost);
        }
    }
    return OST_OK;
}
