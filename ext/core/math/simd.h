/* The SIMD operations, for kernels that are written once and compiled for each instruction set.
 *
 * A kernel's header includes this file and marks its functions KERNEL. One source file includes
 * that header plainly, and gets the baseline: NEON on 64-bit Arm, which always has it, and the
 * portable form elsewhere. Another defines OST_SIMD_AVX2 first, and is called only if
 * ost_use_avx2().
 *
 * The types are f32x4, f32x8 and f64x4, and an operation's name starts with its type:
 *   load, store          from and to memory of any alignment
 *   splat                one number in every lane
 *   add, sub, mul, div, sqrt, abs
 *   min, max             b if either of a and b is NaN, as on x86
 *   fmadd, fmsub         a b + c and a b - c
 *   fnmadd               c - a b
 *   lt_mask, eq_mask     a bit for each lane where a < b, or a == b; lane 0 is the lowest bit
 *
 * The portable form does not fuse the multiply-adds, so it differs from the others by rounding. */
#pragma once

#if defined(OST_SIMD_AVX2)
#include "math/simd_avx2.h"
#elif defined(__aarch64__) && !defined(OST_SIMD_PORTABLE)
#include "math/simd_neon.h"
#else
#include "math/simd_portable.h"
#endif
