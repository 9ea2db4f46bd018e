#include "weights/auto/cull.h"

#if OST_X86
#define OST_SIMD_AVX2
#include "weights/auto/cull_kernels.h"

OST_AVX2 int32_t ost_cull_segments_avx2(const ost_culler *culler)
{
    return cull(culler);
}
#endif
