/* The kernels for any processor. Arm has twice as many vector registers as x86. */
#include "product.h"

#define TARGET
enum { LANES = 2, COLUMNS = OST_X86 ? 4 : 8 };
#include "product_kernels.h"

const ost_dense_kernels ost_dense_baseline = {multiply, substitute};
