#include "product.h"

#if OST_X86
#define TARGET OST_AVX2
enum { LANES = 4, COLUMNS = 4 };
#include "product_kernels.h"

const ost_dense_kernels ost_dense_avx2 = {multiply, substitute};
#endif
