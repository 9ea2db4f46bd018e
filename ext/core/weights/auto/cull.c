#include "weights/auto/cull.h"

#include "weights/auto/cull_kernels.h"

void ost_round_segments(const ost_bones *bones, ost_cull_segment *segments)
{
    for (int32_t s = 0; s < bones->segment_count; s++) {
        ost_vec3 start = bones->segments[s].start, along = ost_sub(bones->segments[s].end, start);
        double square = ost_dot(along, along);
        segments[s] = (ost_cull_segment){
            .start = {(float)start.x, (float)start.y, (float)start.z},
            .along = {(float)along.x, (float)along.y, (float)along.z},
            .inverse_square = square > 1e-20 ? (float)(1 / square) : 0,
            .error_bound = (float)(RELATIVE_ERROR * (ost_length(start) + sqrt(square))),
        };
    }
}

int32_t ost_cull_segments(const ost_culler *culler)
{
#if OST_X86
    if (ost_use_avx2())
        return ost_cull_segments_avx2(culler);
#endif
    return cull(culler);
}
