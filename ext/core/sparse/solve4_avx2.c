#include "sparse/solve4.h"

#if OST_X86
#define OST_SIMD_AVX2
#include "sparse/solve4_kernels.h"

OST_AVX2 static void forward(ost_supernode block, bool single, ost_vec4 *x)
{
    if (single)
        forward_block(block, true, x);
    else
        forward_block(block, false, x);
}

OST_AVX2 static void backward(ost_supernode block, bool single, ost_vec4 *x)
{
    if (single)
        backward_block(block, true, x);
    else
        backward_block(block, false, x);
}

const ost_solve4_kernels ost_solve4_kernels_avx2 = {forward, backward};
#endif
