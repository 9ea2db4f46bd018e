/* Key reduction, by the algorithm of Ramer, Douglas and Peucker. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

/* Linear keys, each of `width` numbers. */
typedef struct {
    int32_t count;
    int64_t width;
    bool is_rotation; /* Quaternions, of width 4, which are interpolated along the shorter arc. */
    const double *times, *values;
} ost_linear_keys;

/* Ranks the keys, so that one pass serves every tolerance: the keys whose significance is over a
 * tolerance interpolate all the others to within it. Distances are Euclidean, or for rotations
 * angles in radians. The first and last keys have infinite significance.
 *   significance   caller-owned, by key. */
OST_MUST_USE ost_status ost_rank_keys(const ost_linear_keys *keys, double *significance,
                                      ost_memory *memory, ost_error *error);
