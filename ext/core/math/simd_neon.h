/* The operations of math/simd.h as NEON instructions, with two registers to a wide vector. */
#pragma once
#include <arm_neon.h>
#include <stdint.h>

#include "math/lanes.h"

#define KERNEL OST_INLINE

typedef float32x4_t f32x4;

typedef struct {
    float32x4_t low, high;
} f32x8;

typedef struct {
    float64x2_t low, high;
} f64x4;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define INTRINSIC(type, name, value, ...)                                                          \
    KERNEL type name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        return value;                                                                              \
    }

/* These apply `step` to each half of one, two or three wide vectors. */
#define UNARY(type, name, step) INTRINSIC(type, name, ((type){step(a.low), step(a.high)}), type a)
#define BINARY(type, name, step)                                                                   \
    INTRINSIC(type, name, ((type){step(a.low, b.low), step(a.high, b.high)}), type a, type b)
#define FUSED(type, name, step)                                                                    \
    INTRINSIC(type, name, ((type){step(c.low, a.low, b.low), step(c.high, a.high, b.high)}),       \
              type a, type b, type c)

INTRINSIC(f32x4, f32x4_load, vld1q_f32(from), const float *from)
INTRINSIC(f32x4, f32x4_splat, vdupq_n_f32(value), float value)
INTRINSIC(f32x4, f32x4_add, vaddq_f32(a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, f32x4_sub, vsubq_f32(a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, f32x4_mul, vmulq_f32(a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, f32x4_div, vdivq_f32(a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, f32x4_sqrt, vsqrtq_f32(a), f32x4 a)
INTRINSIC(f32x4, f32x4_fmadd, vfmaq_f32(c, a, b), f32x4 a, f32x4 b, f32x4 c)

/* NEON's own minimum and maximum treat NaN in another way than the kernels rely on. */
INTRINSIC(f32x4, half_min, vbslq_f32(vcltq_f32(a, b), a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, half_max, vbslq_f32(vcgtq_f32(a, b), a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, half_fmsub, vfmaq_f32(vnegq_f32(c), a, b), f32x4 c, f32x4 a, f32x4 b)

INTRINSIC(f32x8, f32x8_load, ((f32x8){vld1q_f32(from), vld1q_f32(from + 4)}), const float *from)
INTRINSIC(f32x8, f32x8_splat, ((f32x8){vdupq_n_f32(value), vdupq_n_f32(value)}), float value)
BINARY(f32x8, f32x8_add, vaddq_f32)
BINARY(f32x8, f32x8_sub, vsubq_f32)
BINARY(f32x8, f32x8_mul, vmulq_f32)
BINARY(f32x8, f32x8_div, vdivq_f32)
BINARY(f32x8, f32x8_min, half_min)
BINARY(f32x8, f32x8_max, half_max)
UNARY(f32x8, f32x8_abs, vabsq_f32)
UNARY(f32x8, f32x8_sqrt, vsqrtq_f32)
FUSED(f32x8, f32x8_fmadd, vfmaq_f32)
FUSED(f32x8, f32x8_fmsub, half_fmsub)
FUSED(f32x8, f32x8_fnmadd, vfmsq_f32)

INTRINSIC(f64x4, f64x4_load, ((f64x4){vld1q_f64(from), vld1q_f64(from + 2)}), const double *from)
INTRINSIC(f64x4, f64x4_splat, ((f64x4){vdupq_n_f64(value), vdupq_n_f64(value)}), double value)
BINARY(f64x4, f64x4_mul, vmulq_f64)
FUSED(f64x4, f64x4_fnmadd, vfmsq_f64)
/* NOLINTEND(bugprone-macro-parentheses) */

KERNEL void f32x8_store(float *to, f32x8 value)
{
    vst1q_f32(to, value.low);
    vst1q_f32(to + 4, value.high);
}

KERNEL void f64x4_store(double *to, f64x4 value)
{
    vst1q_f64(to, value.low);
    vst1q_f64(to + 2, value.high);
}

/* Returns a bit for each of eight lanes that are all ones or all zeros. */
KERNEL unsigned mask_of(uint32x4_t low, uint32x4_t high)
{
    static const uint16_t bits[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    uint16x8_t lanes = vuzp1q_u16(vreinterpretq_u16_u32(low), vreinterpretq_u16_u32(high));
    return vaddvq_u16(vandq_u16(lanes, vld1q_u16(bits)));
}

KERNEL unsigned f32x8_lt_mask(f32x8 a, f32x8 b)
{
    return mask_of(vcltq_f32(a.low, b.low), vcltq_f32(a.high, b.high));
}

KERNEL unsigned i32x8_eq_mask(const int32_t *numbers, int32_t value)
{
    int32x4_t wanted = vdupq_n_s32(value);
    return mask_of(vceqq_s32(vld1q_s32(numbers), wanted),
                   vceqq_s32(vld1q_s32(numbers + 4), wanted));
}
