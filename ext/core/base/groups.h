/* Two ways to put items into groups: by a small key, and by joining pairs. */
#pragma once
#include <stdint.h>

#include "base/memory.h"
#include "base/status.h"

/* Group g is items[starts[g]] to items[starts[g + 1] - 1]. */
typedef struct {
    int32_t *starts;
    int32_t *items;
} ost_groups;

/* A stable counting sort of the items in `order` (NULL for 0 to count - 1) by keys[item], which
 * lie in [0, key_count). Items with a negative key are left out. The result lives only as long as
 * `memory`'s temporaries. */
OST_MUST_USE ost_status ost_group_by_key(const int32_t *keys, const int32_t *order, int32_t count,
                                         int32_t key_count, ost_groups *groups, ost_memory *memory);

/* Disjoint sets. Start with leaders[i] = i; the lowest member of a set is its leader. */
static inline int32_t ost_find_leader(int32_t *leaders, int32_t item)
{
    while (leaders[item] != item) {
        leaders[item] = leaders[leaders[item]];
        item = leaders[item];
    }
    return item;
}

static inline void ost_join_sets(int32_t *leaders, int32_t a, int32_t b)
{
    a = ost_find_leader(leaders, a);
    b = ost_find_leader(leaders, b);
    leaders[a > b ? a : b] = a > b ? b : a;
}

/* Replaces each entry by its set's number, in order of first appearance, and counts the sets. */
int32_t ost_number_sets(int32_t *leaders, int32_t count);
