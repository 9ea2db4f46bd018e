/* The run-time choice between AVX2 kernels and portable ones. */
#pragma once
#include <stdbool.h>

#if defined(__x86_64__) || defined(_M_X64)
#define OST_X86 1
#else
#define OST_X86 0
#endif

/* Marks a function that may use AVX2 and FMA, in a file built for the baseline processor. */
#if defined(__GNUC__) || defined(__clang__)
#define OST_AVX2 __attribute__((target("avx2,fma")))
#define OST_INLINE static inline __attribute__((always_inline))
#else
#define OST_AVX2
#define OST_INLINE static __forceinline
#endif
#define OST_AVX2_INLINE OST_AVX2 OST_INLINE

/* Goes before a short loop over lanes, which GCC would otherwise unroll
 * and then fail to vectorise. */
#if defined(__GNUC__) && !defined(__clang__)
#define OST_KEEP_LOOP _Pragma("GCC unroll 1")
#else
#define OST_KEEP_LOOP
#endif

/* Selects the AVX2 kernels if they are `allowed` and the processor has AVX2 and FMA. Must not be
 * called while another thread is computing. */
void ost_choose_kernels(bool allowed);

bool ost_use_avx2(void);
