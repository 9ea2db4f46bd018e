#include "sparse/local_solve.h"

#if OST_X86
#define OST_SIMD_AVX2
#include "sparse/local_kernels.h"

OST_AVX2 int64_t ost_substitute_avx2(const ost_panels *factor, const int32_t *parents, float floor,
                                     ost_local_workspace workspace)
{
    /* Far from its sources a solution fades through the subnormal numbers, which are slow. */
    unsigned before = _mm_getcsr();
    _mm_setcsr(before | _MM_FLUSH_ZERO_ON);
    int64_t count = substitute(factor, parents, floor, workspace);
    _mm_setcsr(before);
    return count;
}
#endif
