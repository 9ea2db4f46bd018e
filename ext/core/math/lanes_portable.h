/* The operations on lanes as plain loops, for the compiler to vectorise. See lanes.h. */
#pragma once
#include <math.h>
#include <stdint.h>

#include "math/lanes.h"

/* Inlined with a sanitizer's checks on every lane, the kernels take minutes to compile. */
#if defined(__GNUC__) && (defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__))
#define KERNEL static __attribute__((noinline, unused))
#else
#define KERNEL OST_INLINE
#endif
typedef ost_lanes wide;

#define BY_LANE(name, value, ...)                                                                  \
    KERNEL wide name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        wide result;                                                                               \
        OST_KEEP_LOOP                                                                              \
        for (int l = 0; l < OST_LANES; l++)                                                        \
            result.lane[l] = value;                                                                \
        return result;                                                                             \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses) */
BY_LANE(load, from[l], const float *from)
BY_LANE(splat, value, float value)
BY_LANE(add, a.lane[l] + b.lane[l], wide a, wide b)
BY_LANE(sub, a.lane[l] - b.lane[l], wide a, wide b)
BY_LANE(mul, a.lane[l] * b.lane[l], wide a, wide b)
BY_LANE(divide, a.lane[l] / b.lane[l], wide a, wide b)
BY_LANE(mul_add, a.lane[l] * b.lane[l] + c.lane[l], wide a, wide b, wide c)
BY_LANE(lesser, a.lane[l] < b.lane[l] ? a.lane[l] : b.lane[l], wide a, wide b)
BY_LANE(greater, a.lane[l] > b.lane[l] ? a.lane[l] : b.lane[l], wide a, wide b)
BY_LANE(magnitude, fabsf(a.lane[l]), wide a)
BY_LANE(root, sqrtf(a.lane[l]), wide a)
/* NOLINTEND(bugprone-macro-parentheses) */

KERNEL void store(float *to, wide value)
{
    for (int l = 0; l < OST_LANES; l++)
        to[l] = value.lane[l];
}

static const unsigned LANE_BITS[OST_LANES] = {1, 2, 4, 8, 16, 32, 64, 128};

KERNEL unsigned below(wide a, wide b)
{
    unsigned mask = 0;
    OST_KEEP_LOOP
    for (int l = 0; l < OST_LANES; l++)
        mask |= LANE_BITS[l] & (0U - (a.lane[l] < b.lane[l]));
    return mask;
}

KERNEL unsigned equal(const int32_t *numbers, int32_t value)
{
    unsigned mask = 0;
    OST_KEEP_LOOP
    for (int l = 0; l < OST_LANES; l++)
        mask |= LANE_BITS[l] & (0U - (numbers[l] == value));
    return mask;
}
