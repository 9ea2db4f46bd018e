#include "sparse/solve4.h"

#if OST_X86
#define OST_SIMD_AVX2
#include "sparse/solve4_kernels.h"

OST_AVX2 static void forward(ost_supernode block, ost_vec4 *x)
{
    forward_block(block, x);
}

OST_AVX2 static void backward(ost_supernode block, ost_vec4 *x)
{
    backward_block(block, x);
}

const ost_solve4_kernels ost_solve4_kernels_avx2 = {forward, backward};
#endif
