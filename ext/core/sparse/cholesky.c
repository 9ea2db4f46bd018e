#include "sparse/cholesky.h"

#include <cholmod.h>
#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "sparse/foreign_threads.h"

struct ost_cholesky {
    cholmod_common common;
    cholmod_factor *factor;
};

void ost_cholesky_init(void)
{
    ost_foreign_threads_init((ost_function)cholmod_start);
}

static cholmod_sparse borrow(const ost_symmetric *matrix, int kind)
{
    return (cholmod_sparse){
        .nrow = (size_t)matrix->size,
        .ncol = (size_t)matrix->size,
        .nzmax = (size_t)matrix->starts[matrix->size],
        .p = matrix->starts,
        .i = matrix->rows,
        .x = kind == CHOLMOD_REAL ? matrix->values : NULL,
        .stype = -1,
        .itype = CHOLMOD_INT,
        .xtype = kind,
        .dtype = CHOLMOD_DOUBLE,
        .sorted = 1,
        .packed = 1,
    };
}

static ost_status translate_status(const cholmod_common *common, ost_error *error)
{
    switch (common->status) {
    case CHOLMOD_OK:
        return OST_OK;
    case CHOLMOD_OUT_OF_MEMORY:
        return OST_NO_MEMORY;
    case CHOLMOD_TOO_LARGE:
        return OST_FAIL(error, "the mesh is too large to factor; decimate it or solve it in parts");
    case CHOLMOD_NOT_POSDEF:
        return OST_FAIL_SINGULAR(error,
                                 "the system could not be factored: it is not positive definite");
    case CHOLMOD_NOT_INSTALLED:
        return OST_FAIL(error, "this CHOLMOD was built without its supernodal module");
    default:
        return OST_FAIL(error, "CHOLMOD failed with status %d", common->status);
    }
}

ost_status ost_cholesky_analyse(const ost_symmetric *pattern, ost_cholesky **cholesky,
                                ost_error *error)
{
    *cholesky = calloc(1, sizeof **cholesky);
    if (!*cholesky)
        return OST_NO_MEMORY;

    cholmod_common *common = &(*cholesky)->common;
    cholmod_start(common);
    common->print = 0;
    common->supernodal = CHOLMOD_SUPERNODAL;
    /* On meshes METIS costs more than it saves, and it draws on the global rand(). */
    common->nmethods = 1;
    common->method[0].ordering = CHOLMOD_AMD;

    cholmod_sparse matrix = borrow(pattern, CHOLMOD_PATTERN);
    (*cholesky)->factor = cholmod_analyze(&matrix, common);
    return translate_status(common, error);
}

/* CHOLMOD lets NaN through. Any that is in the factor reaches the diagonal. */
static bool is_sound(const ost_supernodal *factor)
{
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        ost_supernode block = ost_supernode_at(factor, s);
        for (int32_t c = 0; c < block.width; c++) {
            double pivot = block.values[(int64_t)c * block.height + c];
            if (!(pivot > 0 && isfinite(pivot)))
                return false;
        }
    }
    return true;
}

ost_status ost_cholesky_factor(ost_cholesky *cholesky, const ost_symmetric *matrix,
                               ost_supernodal *factor, ost_error *error)
{
    cholmod_sparse values = borrow(matrix, CHOLMOD_REAL);
    cholmod_factor *lower = cholesky->factor;
    cholmod_change_factor(CHOLMOD_REAL, true, true, true, true, lower, &cholesky->common);
    OST_TRY(translate_status(&cholesky->common, error));
    ost_prefer_large_pages(lower->x, lower->xsize * sizeof(double));
    int held = ost_foreign_threads_hold();
    cholmod_factorize(&values, cholesky->factor, &cholesky->common);
    ost_foreign_threads_restore(held);
    OST_TRY(translate_status(&cholesky->common, error));
    cholmod_free_work(&cholesky->common);

    *factor = (ost_supernodal){
        .size = matrix->size,
        .supernode_count = (int32_t)lower->nsuper,
        .original = lower->Perm,
        .first_column = lower->super,
        .first_row = lower->pi,
        .first_value = lower->px,
        .rows = lower->s,
        .values = lower->x,
    };
    if (!is_sound(factor))
        return OST_FAIL_SINGULAR(error, "the system could not be factored: a pivot is not finite");
    return OST_OK;
}

static void release(void *cholesky)
{
    ost_cholesky_free(cholesky);
}

ost_status ost_factor_matrix(const ost_symmetric *matrix, ost_supernodal *factor,
                             ost_memory *memory, ost_error *error)
{
    ost_cholesky *cholesky;
    ost_status status = ost_cholesky_analyse(matrix, &cholesky, error);
    ost_memory_adopt(memory, cholesky, release);
    OST_TRY(memory->failed ? OST_NO_MEMORY : status);
    return ost_cholesky_factor(cholesky, matrix, factor, error);
}

void ost_cholesky_free(ost_cholesky *cholesky)
{
    if (!cholesky)
        return;
    cholmod_free_factor(&cholesky->factor, &cholesky->common);
    cholmod_finish(&cholesky->common);
    free(cholesky);
}
