#include "sparse/quad_solve.h"

#if OST_X86
#include <immintrin.h>

#define KERNEL OST_AVX2_INLINE
typedef __m256d wide;

KERNEL wide load(const ost_quad *row)
{
    return _mm256_loadu_pd(row->lane);
}

KERNEL void store(ost_quad *row, wide value)
{
    _mm256_storeu_pd(row->lane, value);
}

KERNEL wide take_away(wide sum, double entry, wide value)
{
    return _mm256_fnmadd_pd(_mm256_set1_pd(entry), value, sum);
}

KERNEL wide scale(wide value, double factor)
{
    return _mm256_mul_pd(value, _mm256_set1_pd(factor));
}

#include "sparse/quad_kernels.h"

OST_AVX2 static void forward(ost_supernode block, ost_quad *x)
{
    forward_block(block, x);
}

OST_AVX2 static void backward(ost_supernode block, ost_quad *x)
{
    backward_block(block, x);
}

const ost_quad_substitution ost_quad_substitution_avx2 = {forward, backward};
#endif
