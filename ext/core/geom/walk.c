/* Dijkstra's algorithm, on an indexed binary heap. */
#include "geom/walk.h"

typedef struct {
    int32_t count, *nodes;
    /* By node: 0 before it is queued, and then its index in the heap plus one. */
    int32_t *heap_index;
    double *cost;
} queue;

static void put(queue *open, int32_t at, int32_t node)
{
    open->nodes[at] = node;
    open->heap_index[node] = at + 1;
}

static void decrease_key(queue *open, int32_t node, double cost)
{
    int32_t at = open->heap_index[node] ? open->heap_index[node] - 1 : open->count++;
    for (; at > 0 && open->cost[open->nodes[(at - 1) / 2]] > cost; at = (at - 1) / 2)
        put(open, at, open->nodes[(at - 1) / 2]);
    open->cost[node] = cost;
    put(open, at, node);
}

static int32_t pop_min(queue *open)
{
    int32_t first = open->nodes[0], last = open->nodes[--open->count], at = 0;
    for (int32_t child = 1; child < open->count; child = 2 * at + 1) {
        child += child + 1 < open->count &&
                 open->cost[open->nodes[child + 1]] < open->cost[open->nodes[child]];
        if (open->cost[open->nodes[child]] >= open->cost[last])
            break;
        put(open, at, open->nodes[child]);
        at = child;
    }
    put(open, at, last);
    return first;
}

ost_status ost_walk_from_seeds(const ost_walk *query, int32_t **nearest, ost_memory *memory)
{
    const ost_patch *graph = query->graph;
    int32_t *seed = *nearest = OST_TEMP(memory, int32_t, graph->count);
    queue open = {0, OST_TEMP(memory, int32_t, graph->count),
                  OST_TEMP(memory, int32_t, graph->count),
                  query->costs ? query->costs : OST_TEMP(memory, double, graph->count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < graph->count; n++) {
        seed[n] = query->seeds[n] ? n : -1;
        if (query->seeds[n])
            decrease_key(&open, n, 0);
    }
    while (open.count > 0) {
        int32_t from = pop_min(&open);
        for (int32_t i = graph->first_neighbour[from]; i < graph->first_neighbour[from + 1]; i++) {
            int32_t to = graph->neighbours[i];
            double length = ost_distance(graph->points[from], graph->points[to]);
            double cost =
                open.cost[from] + length * (query->slowness[from] + query->slowness[to]) / 2;
            if (cost > query->limit || (seed[to] >= 0 && cost >= open.cost[to]))
                continue;
            seed[to] = seed[from];
            decrease_key(&open, to, cost);
        }
    }
    return OST_OK;
}
