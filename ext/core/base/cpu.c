#include "base/cpu.h"

#if OST_X86 && defined(_MSC_VER)
#include <intrin.h>

static bool has_avx2(void)
{
    enum { FMA = 1 << 12, OSXSAVE = 1 << 27, AVX2 = 1 << 5, SAVES_YMM = 6 };
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    return (basic[2] & FMA) && (basic[2] & OSXSAVE) && (extended[1] & AVX2) &&
           (_xgetbv(0) & SAVES_YMM) == SAVES_YMM;
}
#elif OST_X86
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#else
static bool has_avx2(void)
{
    return false;
}
#endif

static bool use_avx2;

void ost_choose_kernels(bool allowed)
{
    use_avx2 = allowed && has_avx2();
}

bool ost_use_avx2(void)
{
    return use_avx2;
}
