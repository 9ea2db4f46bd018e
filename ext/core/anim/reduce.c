#include "anim/reduce.h"

#include <math.h>

#include "base/check.h"
#include "math/quat.h"

/* A span of more keys than this is split in the middle, which bounds the quadratic worst case. */
enum { LONGEST_SEARCH = 512 };

typedef struct {
    int32_t first, last;
    double ceiling; /* The significance of the key whose split made the span. */
} span;

static ost_quat rotation_at(const ost_linear_keys *keys, int64_t key)
{
    const double *v = keys->values + 4 * key;
    return ost_quat_normalize((ost_quat){v[0], v[1], v[2], v[3]});
}

static double linear_error(const ost_linear_keys *keys, span s, int64_t key, double fraction)
{
    const double *first = keys->values + s.first * keys->width,
                 *last = keys->values + s.last * keys->width,
                 *own = keys->values + key * keys->width;
    double sum = 0;
    for (int64_t i = 0; i < keys->width; i++) {
        double miss = first[i] + fraction * (last[i] - first[i]) - own[i];
        sum += miss * miss;
    }
    return sqrt(sum);
}

/* Returns the largest error of interpolating across the span, and sets `worst` to its key. */
static double largest_error(const ost_linear_keys *keys, span s, int32_t *worst)
{
    ost_quat from = ost_quat_identity();
    ost_vec3 turn = {0, 0, 0};
    if (keys->is_rotation) {
        from = rotation_at(keys, s.first);
        turn = ost_quat_to_vector(ost_quat_between(from, rotation_at(keys, s.last)));
    }
    double largest = 0, start = keys->times[s.first], length = keys->times[s.last] - start;
    for (int32_t key = s.first + 1; key < s.last; key++) {
        double fraction = (keys->times[key] - start) / length, miss;
        if (keys->is_rotation) {
            ost_quat part = ost_quat_from_vector(ost_scale(turn, fraction));
            miss = ost_quat_angle(ost_quat_multiply(part, from), rotation_at(keys, key));
        } else {
            miss = linear_error(keys, s, key, fraction);
        }
        if (miss > largest) {
            largest = miss;
            *worst = key;
        }
    }
    return largest;
}

ost_status ost_rank_keys(const ost_linear_keys *keys, double *significance, ost_memory *memory,
                         ost_error *error)
{
    OST_TRY(ost_check_finite("times", keys->times, keys->count, 1, error));
    OST_TRY(ost_check_finite("values", keys->values, keys->count, keys->width, error));
    span *stack = OST_TEMP(memory, span, (int64_t)keys->count + 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t key = 0; key < keys->count; key++)
        significance[key] = key == 0 || key == keys->count - 1 ? INFINITY : 0;

    int32_t height = 0;
    stack[height++] = (span){0, keys->count - 1, INFINITY};
    while (height > 0) {
        span s = stack[--height];
        if (s.last - s.first < 2)
            continue;
        int32_t middle = s.first + (s.last - s.first) / 2, worst = middle;
        double rank = fmin(largest_error(keys, s, &worst), s.ceiling);
        if (rank == 0)
            continue;
        int32_t split = s.last - s.first > LONGEST_SEARCH ? middle : worst;
        significance[split] = rank;
        stack[height++] = (span){s.first, split, rank};
        stack[height++] = (span){split, s.last, rank};
    }
    return OST_OK;
}
