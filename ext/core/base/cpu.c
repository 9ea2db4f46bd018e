#include "base/cpu.h"

#if OST_X86
#if defined(_MSC_VER)
#include <intrin.h>

static unsigned cpuid(int leaf, int index)
{
    int registers[4];
    __cpuidex(registers, leaf, 0);
    return (unsigned)registers[index];
}

static unsigned saved_state(void)
{
    return (unsigned)_xgetbv(0);
}
#else
#include <cpuid.h>

static unsigned cpuid(int leaf, int index)
{
    unsigned r[4] = {0};
    __get_cpuid_count((unsigned)leaf, 0, &r[0], &r[1], &r[2], &r[3]);
    return r[index];
}

static unsigned saved_state(void)
{
    unsigned low, high;
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

/* An instruction set needs the processor to have it, and the system to save its registers. */
static ost_kernels widest_kernels(void)
{
    enum { EBX = 1, ECX = 2, FMA = 1 << 12, OSXSAVE = 1 << 27, AVX2 = 1 << 5 };
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    const unsigned avx512 = 1U << 16 | 1U << 31; /* These are the bits of F and VL. */
    if ((cpuid(1, ECX) & (FMA | OSXSAVE)) != (FMA | OSXSAVE) || !(cpuid(7, EBX) & AVX2) ||
        (saved_state() & SAVES_YMM) != SAVES_YMM)
        return OST_BASELINE_KERNELS;
    return (cpuid(7, EBX) & avx512) == avx512 && (saved_state() & SAVES_ZMM) == SAVES_ZMM
               ? OST_AVX512_KERNELS
               : OST_AVX2_KERNELS;
}
#else
static ost_kernels widest_kernels(void)
{
    return OST_BASELINE_KERNELS;
}
#endif

static ost_kernels chosen;

void ost_choose_kernels(ost_kernels widest_allowed)
{
    ost_kernels widest = widest_kernels();
    chosen = widest < widest_allowed ? widest : widest_allowed;
}

bool ost_use_avx2(void)
{
    return chosen >= OST_AVX2_KERNELS;
}

bool ost_use_avx512(void)
{
    return chosen >= OST_AVX512_KERNELS;
}
