#include "geom/bvh.h"

#if OST_X86
#define OST_SIMD_AVX2
#include "geom/bvh_kernels.h"

OST_AVX2 ost_hit ost_trace_avx2(const ost_bvh *bvh, const ost_ray *ray, bool any_will_do)
{
    return trace(bvh, ray, any_will_do);
}

OST_AVX2 ost_nearest ost_find_nearest_avx2(const ost_bvh *bvh, const ost_nearest_query *query)
{
    return find_nearest(bvh, query);
}
#endif
