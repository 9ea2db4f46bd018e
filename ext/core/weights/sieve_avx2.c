#include "weights/sieve.h"

#if OST_X86
#include "math/lanes_avx2.h"

#include "weights/sieve_kernels.h"

OST_AVX2 int32_t ost_sift_segments_avx2(const ost_sieve *sieve)
{
    return sift(sieve);
}
#endif
