/* Values that change over time, between keys. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum { OST_KEYS_STEP, OST_KEYS_LINEAR, OST_KEYS_CUBIC } ost_interpolation;

/* Any numbers are safe, but times should rise. */
typedef struct {
    int32_t key_count; /* At least 1. */
    int64_t width;
    ost_interpolation interpolation;
    bool is_rotation; /* Of width 4. It goes the shorter way round, and comes out with length 1. */
    bool is_single;   /* The next three are floats, not doubles. */
    const void *values;
    const void *arriving, *leaving; /* For a cubic: the slopes at each key. */
    const double *reaches; /* By key, two shares of the intervals that its handles span; or NULL for
                              thirds. */
    const double *times;
} ost_track;

/* Before the first key and after the last, it holds still. */
void ost_sample_track(const ost_track *track, double time, double *out);
