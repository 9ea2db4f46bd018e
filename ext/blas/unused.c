/* CHOLMOD's factorisation also refers to these routines, for single precision and complex numbers.
 * Osteo's matrices are all real doubles, so they are never called, and are here for the linker. */
#include <stdlib.h>

#define UNUSED(name)                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        abort();                                                                                   \
    }

/* NOLINTBEGIN(misc-use-internal-linkage) */
UNUSED(ssyrk_)
UNUSED(sgemm_)
UNUSED(strsm_)
UNUSED(spotrf_)
UNUSED(cherk_)
UNUSED(cgemm_)
UNUSED(ctrsm_)
UNUSED(cpotrf_)
UNUSED(zherk_)
UNUSED(zgemm_)
UNUSED(ztrsm_)
UNUSED(zpotrf_)
/* NOLINTEND(misc-use-internal-linkage) */
