/* Two ways to put items into groups: a counting sort by a small key, and union-find. */
#pragma once
#include <stdint.h>

#include "base/memory.h"
#include "base/status.h"

/* Group g is items[starts[g]] to items[starts[g + 1] - 1]. */
typedef struct {
    int32_t *starts;
    int32_t *items;
} ost_groups;

/* A stable counting sort of the items in `order` (NULL for 0 to count - 1) by keys[item], which lie
 * in [0, key_count). Items with a negative key are left out. The arrays of `groups` are temporaries
 * of `memory`. */
OST_MUST_USE ost_status ost_group_by_key(const int32_t *keys, const int32_t *order, int32_t count,
                                         int32_t key_count, ost_groups *groups, ost_memory *memory);

/* Returns the root of the item's set, which is the set's lowest member (union-find with path
 * halving). Start with parents[i] = i. */
static inline int32_t ost_find_root(int32_t *parents, int32_t item)
{
    while (parents[item] != item) {
        parents[item] = parents[parents[item]];
        item = parents[item];
    }
    return item;
}

static inline void ost_join_sets(int32_t *parents, int32_t a, int32_t b)
{
    a = ost_find_root(parents, a);
    b = ost_find_root(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
}

/* Replaces each item's parent by the number of its set, in order of first appearance. Returns the
 * count of sets. */
int32_t ost_number_sets(int32_t *parents, int32_t count);
