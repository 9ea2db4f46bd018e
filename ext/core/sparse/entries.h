/* A sparse matrix as a list of triplets, in any order.
 * Entries with the same row and column add up. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

typedef struct {
    int32_t count;
    int32_t *rows, *columns;
    double *values;
} ost_entries;

/* Allocates an empty list with room for `capacity` entries. */
OST_MUST_USE static inline ost_status ost_reserve_entries(ost_entries *entries, int64_t capacity,
                                                          ost_memory *memory)
{
    capacity = capacity <= INT32_MAX ? capacity : -1;
    *entries =
        (ost_entries){0, OST_KEEP(memory, int32_t, capacity), OST_KEEP(memory, int32_t, capacity),
                      OST_KEEP(memory, double, capacity)};
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

static inline void ost_append_entry(ost_entries *entries, int32_t row, int32_t column, double value)
{
    entries->rows[entries->count] = row;
    entries->columns[entries->count] = column;
    entries->values[entries->count++] = value;
}

/* Entries that one thread found, in memory of its own. */
typedef struct {
    ost_entries found;
    ost_memory memory;
} ost_entries_part;

/* If `status` is OST_OK, concatenates the parts' entries into `all`. Releases the parts' memories
 * whatever the status. */
OST_MUST_USE ost_status ost_join_parts(ost_status status, ost_entries_part *parts, int32_t count,
                                       ost_entries *all, ost_memory *memory);
