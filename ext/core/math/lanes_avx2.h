/* The operations on lanes as AVX2 instructions. See lanes.h. */
#pragma once
#include <immintrin.h>
#include <stdint.h>

#include "math/lanes.h"

#define KERNEL OST_AVX2_INLINE
typedef __m256 wide;

KERNEL wide load(const float *from)
{
    return _mm256_loadu_ps(from);
}

KERNEL wide splat(float value)
{
    return _mm256_set1_ps(value);
}

KERNEL wide add(wide a, wide b)
{
    return _mm256_add_ps(a, b);
}

KERNEL wide sub(wide a, wide b)
{
    return _mm256_sub_ps(a, b);
}

KERNEL wide mul(wide a, wide b)
{
    return _mm256_mul_ps(a, b);
}

KERNEL wide divide(wide a, wide b)
{
    return _mm256_div_ps(a, b);
}

KERNEL wide lesser(wide a, wide b)
{
    return _mm256_min_ps(a, b);
}

KERNEL wide greater(wide a, wide b)
{
    return _mm256_max_ps(a, b);
}

KERNEL wide mul_add(wide a, wide b, wide c)
{
    return _mm256_fmadd_ps(a, b, c);
}

KERNEL wide magnitude(wide a)
{
    return _mm256_andnot_ps(splat(-0.0F), a);
}

KERNEL wide root(wide a)
{
    return _mm256_sqrt_ps(a);
}

KERNEL void store(float *to, wide value)
{
    _mm256_storeu_ps(to, value);
}

KERNEL unsigned below(wide a, wide b)
{
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

KERNEL unsigned equal(const int32_t *numbers, int32_t value)
{
    __m256i same =
        _mm256_cmpeq_epi32(_mm256_loadu_si256((const __m256i *)numbers), _mm256_set1_epi32(value));
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(same));
}
