/* Merges the corners of faces into vertices, where a file has an index for each attribute. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

typedef struct {
    int32_t count, key_count;
    const int32_t *keys; /* `key_count` rows of `count` indices, none of them negative. */
} ost_corner_keys;

/* Corners whose keys are all equal share a vertex. Vertices are numbered in the lexicographic order
 * of their keys.
 *   vertices   caller-owned, by corner */
OST_MUST_USE ost_status ost_merge_corners(const ost_corner_keys *corners, int32_t *vertices,
                                          ost_memory *memory, ost_error *error);
