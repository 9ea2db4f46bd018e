#include "product.h"

#if OST_X86
#if defined(__clang__) /* zig turns off whatever is not named here, even the 512-bit registers. */
#define TARGET __attribute__((target("avx512f,avx512vl,evex512,avx2,fma"), min_vector_width(512)))
#else
#define TARGET __attribute__((target("avx512f,avx512vl,avx2,fma")))
#endif
enum { LANES = 8, COLUMNS = 8 };
#include "product_kernels.h"

const ost_dense_kernels ost_dense_avx512 = {multiply, substitute};
#endif
