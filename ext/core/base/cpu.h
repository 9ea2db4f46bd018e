/* The run-time choice between the kernels for each instruction set. */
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

/* The baseline is NEON on Arm, and portable C elsewhere. Only ext/blas has AVX-512 kernels. */
typedef enum { OST_BASELINE_KERNELS, OST_AVX2_KERNELS, OST_AVX512_KERNELS } ost_kernels;

/* Selects the widest kernels that are allowed and that the processor can run. Must not be called
 * while another thread is computing. */
void ost_choose_kernels(ost_kernels widest_allowed);

bool ost_use_avx2(void);
bool ost_use_avx512(void);
