/* An indexed binary min-heap, as Dijkstra's algorithm needs. */
#pragma once
#include <stdint.h>

#include "base/memory.h"

typedef struct {
    int32_t count, *items;
    int32_t *position; /* By item: its index in `items` plus one, or 0 while it is not queued. */
    double *cost;      /* By item. It stays valid after the item is popped. */
} ost_heap;

/* Allocates an empty heap of temporaries, for the items below `capacity`. `cost` may be NULL, to
 * have it allocated too. The caller tests `memory->failed`. */
static inline ost_heap ost_new_heap(int32_t capacity, double *cost, ost_memory *memory)
{
    return (ost_heap){0, OST_TEMP(memory, int32_t, capacity), OST_TEMP(memory, int32_t, capacity),
                      cost ? cost : OST_TEMP(memory, double, capacity)};
}

static inline void ost_heap_put(ost_heap *heap, int32_t at, int32_t item)
{
    heap->items[at] = item;
    heap->position[item] = at + 1;
}

/* Queues the item with that cost. If it is queued already, its cost must not rise. */
static inline void ost_heap_push(ost_heap *heap, int32_t item, double cost)
{
    int32_t at = heap->position[item] ? heap->position[item] - 1 : heap->count++;
    for (; at > 0 && heap->cost[heap->items[(at - 1) / 2]] > cost; at = (at - 1) / 2)
        ost_heap_put(heap, at, heap->items[(at - 1) / 2]);
    heap->cost[item] = cost;
    ost_heap_put(heap, at, item);
}

/* Removes and returns the cheapest item. The heap must not be empty. */
static inline int32_t ost_heap_pop(ost_heap *heap)
{
    int32_t first = heap->items[0], last = heap->items[--heap->count], at = 0;
    for (int32_t child = 1; child < heap->count; child = 2 * at + 1) {
        child += child + 1 < heap->count &&
                 heap->cost[heap->items[child + 1]] < heap->cost[heap->items[child]];
        if (heap->cost[heap->items[child]] >= heap->cost[last])
            break;
        ost_heap_put(heap, at, heap->items[child]);
        at = child;
    }
    ost_heap_put(heap, at, last);
    heap->position[first] = 0;
    return first;
}
