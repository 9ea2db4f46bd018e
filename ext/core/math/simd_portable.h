/* The operations of math/simd.h as plain loops, for the compiler to vectorise. */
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

typedef struct {
    float lane[4];
} f32x4;

typedef struct {
    float lane[8];
} f32x8;

typedef struct {
    double lane[4];
} f64x4;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define BY_8_LANES(type, name, value, ...)                                                         \
    KERNEL type name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        type result;                                                                               \
        OST_KEEP_LOOP                                                                              \
        for (int l = 0; l < 8; l++)                                                                \
            result.lane[l] = value;                                                                \
        return result;                                                                             \
    }

/* Four lanes are faster if the compiler unrolls the loop. */
#define BY_4_LANES(type, name, value, ...)                                                         \
    KERNEL type name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        type result;                                                                               \
        for (int l = 0; l < 4; l++)                                                                \
            result.lane[l] = value;                                                                \
        return result;                                                                             \
    }

BY_4_LANES(f32x4, f32x4_load, from[l], const float *from)
BY_4_LANES(f32x4, f32x4_splat, value, float value)
BY_4_LANES(f32x4, f32x4_add, a.lane[l] + b.lane[l], f32x4 a, f32x4 b)
BY_4_LANES(f32x4, f32x4_sub, a.lane[l] - b.lane[l], f32x4 a, f32x4 b)
BY_4_LANES(f32x4, f32x4_mul, a.lane[l] * b.lane[l], f32x4 a, f32x4 b)
BY_4_LANES(f32x4, f32x4_div, a.lane[l] / b.lane[l], f32x4 a, f32x4 b)
BY_4_LANES(f32x4, f32x4_sqrt, sqrtf(a.lane[l]), f32x4 a)
BY_4_LANES(f32x4, f32x4_fmadd, a.lane[l] * b.lane[l] + c.lane[l], f32x4 a, f32x4 b, f32x4 c)

BY_8_LANES(f32x8, f32x8_load, from[l], const float *from)
BY_8_LANES(f32x8, f32x8_splat, value, float value)
BY_8_LANES(f32x8, f32x8_add, a.lane[l] + b.lane[l], f32x8 a, f32x8 b)
BY_8_LANES(f32x8, f32x8_sub, a.lane[l] - b.lane[l], f32x8 a, f32x8 b)
BY_8_LANES(f32x8, f32x8_mul, a.lane[l] * b.lane[l], f32x8 a, f32x8 b)
BY_8_LANES(f32x8, f32x8_div, a.lane[l] / b.lane[l], f32x8 a, f32x8 b)
BY_8_LANES(f32x8, f32x8_min, a.lane[l] < b.lane[l] ? a.lane[l] : b.lane[l], f32x8 a, f32x8 b)
BY_8_LANES(f32x8, f32x8_max, a.lane[l] > b.lane[l] ? a.lane[l] : b.lane[l], f32x8 a, f32x8 b)
BY_8_LANES(f32x8, f32x8_abs, fabsf(a.lane[l]), f32x8 a)
BY_8_LANES(f32x8, f32x8_sqrt, sqrtf(a.lane[l]), f32x8 a)
BY_8_LANES(f32x8, f32x8_fmadd, a.lane[l] * b.lane[l] + c.lane[l], f32x8 a, f32x8 b, f32x8 c)
BY_8_LANES(f32x8, f32x8_fmsub, a.lane[l] * b.lane[l] - c.lane[l], f32x8 a, f32x8 b, f32x8 c)
BY_8_LANES(f32x8, f32x8_fnmadd, c.lane[l] - a.lane[l] * b.lane[l], f32x8 a, f32x8 b, f32x8 c)

BY_4_LANES(f64x4, f64x4_load, from[l], const double *from)
BY_4_LANES(f64x4, f64x4_splat, value, double value)
BY_4_LANES(f64x4, f64x4_mul, a.lane[l] * b.lane[l], f64x4 a, f64x4 b)
BY_4_LANES(f64x4, f64x4_fnmadd, c.lane[l] - a.lane[l] * b.lane[l], f64x4 a, f64x4 b, f64x4 c)
/* NOLINTEND(bugprone-macro-parentheses) */

KERNEL void f32x8_store(float *to, f32x8 value)
{
    for (int l = 0; l < 8; l++)
        to[l] = value.lane[l];
}

KERNEL void f64x4_store(double *to, f64x4 value)
{
    for (int l = 0; l < 4; l++)
        to[l] = value.lane[l];
}

static const unsigned LANE_BITS[8] = {1, 2, 4, 8, 16, 32, 64, 128};

KERNEL unsigned f32x8_lt_mask(f32x8 a, f32x8 b)
{
    unsigned mask = 0;
    OST_KEEP_LOOP
    for (int l = 0; l < 8; l++)
        mask |= LANE_BITS[l] & (0U - (a.lane[l] < b.lane[l]));
    return mask;
}

KERNEL unsigned i32x8_eq_mask(const int32_t *numbers, int32_t value)
{
    unsigned mask = 0;
    OST_KEEP_LOOP
    for (int l = 0; l < 8; l++)
        mask |= LANE_BITS[l] & (0U - (numbers[l] == value));
    return mask;
}
