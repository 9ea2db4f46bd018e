#include "sparse/multifrontal.h"

#if OST_X86
#define OST_SIMD_AVX2
#include "sparse/front_kernels.h"

OST_AVX2 static bool factor_panel(const ost_front *front)
{
    return factor_front_panel(front);
}

OST_AVX2 static void update(const ost_front *front, int32_t first, int32_t end)
{
    update_columns(front, front->width, first, end);
}

const ost_front_kernels ost_front_kernels_avx2 = {factor_panel, update};
#endif
