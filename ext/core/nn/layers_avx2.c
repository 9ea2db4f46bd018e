#include "nn/layers.h"

#if OST_X86
#define OST_SIMD_AVX2
#include "nn/layers_kernels.h"

OST_AVX2 void ost_apply_dense_avx2(const ost_dense *layer, ost_tensor in, int32_t count,
                                   ost_tensor out, int flags)
{
    apply_dense(&(dense_call){layer, in, out, flags}, count);
}

OST_AVX2 void ost_apply_pooling_avx2(const ost_pooling *pooling, int32_t first, int32_t count,
                                     ost_tensor in, ost_tensor out)
{
    apply_pooling(pooling, first, count, in, out);
}
#endif
