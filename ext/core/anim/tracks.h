/* Keyframe interpolation: step, linear or slerp, and cubic Bezier. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum { OST_KEYS_STEP, OST_KEYS_LINEAR, OST_KEYS_CUBIC } ost_interpolation;

/* The keys of one animated value. `times` should rise, but other times are safe to sample. */
typedef struct {
    int32_t key_count; /* At least 1. */
    int64_t width;
    ost_interpolation interpolation;
    /* A quaternion, of width 4: interpolated along the shorter arc, and normalised. */
    bool is_rotation;
    bool is_single; /* `values` and the tangents are floats, not doubles. */
    const void *values;
    /* For a cubic, by key: the slopes before and after the key. */
    const void *in_tangents, *out_tangents;
    /* By key: the fractions of the intervals before and after the key that its two Bezier handles
     * span. NULL means thirds, which gives a Hermite curve. */
    const double *handle_fractions;
    const double *times;
} ost_track;

/* Writes the `width` numbers of the value at `time`. The value is constant before the first key and
 * after the last. */
void ost_sample_track(const ost_track *track, double time, double *out);
