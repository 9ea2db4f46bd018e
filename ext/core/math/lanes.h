/* Storage for eight floats side by side, and bit masks with a bit for each lane. The operations on
 * lanes are in math/simd.h. */
#pragma once
#include "base/cpu.h"

enum { OST_LANES = 8 };

typedef struct {
    float lane[OST_LANES];
} ost_lanes;

/* Returns the lowest lane that is set in `mask`, which must not be zero. */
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

/* Returns how many of the eight lanes are set in `mask`. */
static inline int ost_count_lanes(unsigned mask)
{
    mask -= mask >> 1 & 0x55;
    mask = (mask & 0x33) + (mask >> 2 & 0x33);
    return (int)((mask + (mask >> 4)) & 0x0F);
}
