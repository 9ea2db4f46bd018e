#include "anim/tracks.h"

#include <string.h>

#include "math/quat.h"

static inline double read(const ost_track *track, const void *array, int64_t key, int64_t lane)
{
    int64_t at = key * track->width + lane;
    return track->is_single ? ((const float *)array)[at] : ((const double *)array)[at];
}

static int32_t key_before(const ost_track *track, double time)
{
    /* A capture's keys are evenly spaced, so a guess nearly always saves the search. */
    int32_t low = 0, last = track->key_count - 1;
    if (time > track->times[0] && time < track->times[last]) {
        double share = (time - track->times[0]) / (track->times[last] - track->times[0]);
        int32_t guess = share < 1 ? (int32_t)(share * last + 1e-6) : last;
        if (guess < last && track->times[guess] <= time && time < track->times[guess + 1])
            return guess;
    }
    for (int32_t high = track->key_count; high - low > 1;) {
        int32_t middle = low + (high - low) / 2;
        *(track->times[middle] <= time ? &low : &high) = middle;
    }
    return low;
}

static ost_quat rotation_at(const ost_track *track, int64_t key)
{
    const void *v = track->values;
    return ost_quat_normalize((ost_quat){read(track, v, key, 0), read(track, v, key, 1),
                                         read(track, v, key, 2), read(track, v, key, 3)});
}

static void slerp(const ost_track *track, int32_t key, double fraction, double *out)
{
    ost_quat from = rotation_at(track, key);
    ost_vec3 rotation_vector = ost_quat_to_vector(
        ost_quat_multiply(ost_quat_conjugate(from), rotation_at(track, key + 1)));
    ost_quat rotation =
        ost_quat_multiply(from, ost_quat_from_vector(ost_scale(rotation_vector, fraction)));
    memcpy(out, &rotation, sizeof rotation);
}

/* The Bezier parameter at which `fraction` of an interval's time has passed, by bisection. `leave`
 * and `arrive` are the fractions of the interval that the two handles span. */
static double parameter_at(double fraction, double leave, double arrive)
{
    double low = 0, high = 1;
    for (int i = 0; i < 52; i++) {
        double t = (low + high) / 2, s = 1 - t;
        *(3 * s * t * (s * leave + t * (1 - arrive)) + t * t * t < fraction ? &low : &high) = t;
    }
    return low;
}

static void sample_cubic(const ost_track *track, int32_t key, double t, double *out)
{
    double span = track->times[key + 1] - track->times[key], leave = 1.0 / 3, arrive = leave;
    if (track->handle_fractions) {
        leave = track->handle_fractions[2 * (int64_t)key + 1],
        arrive = track->handle_fractions[2 * (int64_t)key + 2];
        t = parameter_at(t, leave, arrive);
    }
    double s = 1 - t;
    for (int64_t i = 0; i < track->width; i++) {
        double first = read(track, track->values, key, i),
               last = read(track, track->values, key + 1, i);
        double second = first + leave * span * read(track, track->out_tangents, key, i);
        double third = last - arrive * span * read(track, track->in_tangents, key + 1, i);
        out[i] = s * s * (s * first + 3 * t * second) + t * t * (3 * s * third + t * last);
    }
}

void ost_sample_track(const ost_track *track, double time, double *out)
{
    int32_t key = key_before(track, time);
    bool between = key + 1 < track->key_count && time > track->times[key] &&
                   track->interpolation != OST_KEYS_STEP;
    double fraction =
        between ? (time - track->times[key]) / (track->times[key + 1] - track->times[key]) : 0;
    if (between && track->interpolation == OST_KEYS_CUBIC) {
        sample_cubic(track, key, fraction, out);
    } else if (between && track->is_rotation) {
        slerp(track, key, fraction, out);
    } else {
        for (int64_t i = 0; i < track->width; i++) {
            double first = read(track, track->values, key, i);
            out[i] = first + fraction * (read(track, track->values, key + between, i) - first);
        }
    }
    if (track->is_rotation) {
        ost_quat rotation = ost_quat_normalize((ost_quat){out[0], out[1], out[2], out[3]});
        memcpy(out, &rotation, sizeof rotation);
    }
}
