/* Eight floats side by side, for kernels that are written once and compiled twice.
 *
 * A kernel's header uses the type `wide` and its operations, and marks its functions KERNEL.
 * One file includes it after lanes_portable.h, and another after lanes_avx2.h. */
#pragma once
#include "base/cpu.h"

enum { OST_LANES = 8 };

typedef struct {
    float lane[OST_LANES];
} ost_lanes;

/* Comparisons give a bit for each lane. This is the first lane of `mask`, which is not zero. */
static inline int ost_first_lane(unsigned mask)
{
#if defined(__GNUC__) || defined(__clang__)
    return __builtin_ctz(mask);
#else
    int lane = 0;
    while (!(mask >> lane & 1))
        lane++;
    return lane;
#endif
}

static inline int ost_count_lanes(unsigned mask)
{
    mask -= mask >> 1 & 0x55;
    mask = (mask & 0x33) + (mask >> 2 & 0x33);
    return (int)((mask + (mask >> 4)) & 0x0F);
}
