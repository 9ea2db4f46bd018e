/* The operations of math/simd.h as AVX2 and FMA instructions. */
#pragma once
#include <immintrin.h>
#include <stdint.h>

#include "math/lanes.h"

#define KERNEL OST_AVX2_INLINE

typedef __m128 f32x4;
typedef __m256 f32x8;
typedef __m256d f64x4;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define INTRINSIC(type, name, value, ...)                                                          \
    KERNEL type name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        return value;                                                                              \
    }

INTRINSIC(f32x4, f32x4_load, _mm_loadu_ps(from), const float *from)
INTRINSIC(f32x4, f32x4_splat, _mm_set1_ps(value), float value)
INTRINSIC(f32x4, f32x4_add, _mm_add_ps(a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, f32x4_sub, _mm_sub_ps(a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, f32x4_mul, _mm_mul_ps(a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, f32x4_div, _mm_div_ps(a, b), f32x4 a, f32x4 b)
INTRINSIC(f32x4, f32x4_sqrt, _mm_sqrt_ps(a), f32x4 a)
INTRINSIC(f32x4, f32x4_fmadd, _mm_fmadd_ps(a, b, c), f32x4 a, f32x4 b, f32x4 c)

INTRINSIC(f32x8, f32x8_load, _mm256_loadu_ps(from), const float *from)
INTRINSIC(f32x8, f32x8_splat, _mm256_set1_ps(value), float value)
INTRINSIC(f32x8, f32x8_add, _mm256_add_ps(a, b), f32x8 a, f32x8 b)
INTRINSIC(f32x8, f32x8_sub, _mm256_sub_ps(a, b), f32x8 a, f32x8 b)
INTRINSIC(f32x8, f32x8_mul, _mm256_mul_ps(a, b), f32x8 a, f32x8 b)
INTRINSIC(f32x8, f32x8_div, _mm256_div_ps(a, b), f32x8 a, f32x8 b)
INTRINSIC(f32x8, f32x8_min, _mm256_min_ps(a, b), f32x8 a, f32x8 b)
INTRINSIC(f32x8, f32x8_max, _mm256_max_ps(a, b), f32x8 a, f32x8 b)
INTRINSIC(f32x8, f32x8_abs, _mm256_andnot_ps(f32x8_splat(-0.0F), a), f32x8 a)
INTRINSIC(f32x8, f32x8_sqrt, _mm256_sqrt_ps(a), f32x8 a)
INTRINSIC(f32x8, f32x8_fmadd, _mm256_fmadd_ps(a, b, c), f32x8 a, f32x8 b, f32x8 c)
INTRINSIC(f32x8, f32x8_fmsub, _mm256_fmsub_ps(a, b, c), f32x8 a, f32x8 b, f32x8 c)
INTRINSIC(f32x8, f32x8_fnmadd, _mm256_fnmadd_ps(a, b, c), f32x8 a, f32x8 b, f32x8 c)

INTRINSIC(f64x4, f64x4_load, _mm256_loadu_pd(from), const double *from)
INTRINSIC(f64x4, f64x4_splat, _mm256_set1_pd(value), double value)
INTRINSIC(f64x4, f64x4_mul, _mm256_mul_pd(a, b), f64x4 a, f64x4 b)
INTRINSIC(f64x4, f64x4_fnmadd, _mm256_fnmadd_pd(a, b, c), f64x4 a, f64x4 b, f64x4 c)
/* NOLINTEND(bugprone-macro-parentheses) */

KERNEL void f32x8_store(float *to, f32x8 value)
{
    _mm256_storeu_ps(to, value);
}

KERNEL void f64x4_store(double *to, f64x4 value)
{
    _mm256_storeu_pd(to, value);
}

KERNEL unsigned f32x8_lt_mask(f32x8 a, f32x8 b)
{
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

KERNEL unsigned i32x8_eq_mask(const int32_t *numbers, int32_t value)
{
    __m256i same =
        _mm256_cmpeq_epi32(_mm256_loadu_si256((const __m256i *)numbers), _mm256_set1_epi32(value));
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(same));
}
