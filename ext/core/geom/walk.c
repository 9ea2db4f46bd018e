/* Dijkstra's method, on a binary heap that knows where each node is. */
#include "geom/walk.h"

typedef struct {
    int32_t count, *nodes;
    int32_t *place; /* By node: 0 before it is queued, else its place plus one. */
    double *cost;
} queue;

static void put(queue *open, int32_t at, int32_t node)
{
    open->nodes[at] = node;
    open->place[node] = at + 1;
}

static void lower(queue *open, int32_t node, double cost)
{
    int32_t at = open->place[node] ? open->place[node] - 1 : open->count++;
    for (; at > 0 && open->cost[open->nodes[(at - 1) / 2]] > cost; at = (at - 1) / 2)
        put(open, at, open->nodes[(at - 1) / 2]);
    open->cost[node] = cost;
    put(open, at, node);
}

static int32_t take_cheapest(queue *open)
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

ost_status ost_walk_from_seeds(const ost_walk *walk, int32_t **nearest, ost_memory *memory)
{
    const ost_patch *graph = walk->graph;
    int32_t *seed = *nearest = OST_TEMP(memory, int32_t, graph->count);
    queue open = {0, OST_TEMP(memory, int32_t, graph->count),
                  OST_TEMP(memory, int32_t, graph->count),
                  walk->costs ? walk->costs : OST_TEMP(memory, double, graph->count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < graph->count; n++) {
        seed[n] = walk->seeds[n] ? n : -1;
        if (walk->seeds[n])
            lower(&open, n, 0);
    }
    while (open.count > 0) {
        int32_t from = take_cheapest(&open);
        for (int32_t i = graph->first_neighbour[from]; i < graph->first_neighbour[from + 1]; i++) {
            int32_t to = graph->neighbours[i];
            double length = ost_distance(graph->points[from], graph->points[to]);
            double cost = open.cost[from] + length * (walk->paces[from] + walk->paces[to]) / 2;
            if (cost > walk->limit || (seed[to] >= 0 && cost >= open.cost[to]))
                continue;
            seed[to] = seed[from];
            lower(&open, to, cost);
        }
    }
    return OST_OK;
}
