#include "sparse/cholesky.h"

#include <cholmod.h>
#include <math.h>

#include "sparse/foreign_threads.h"

struct ost_cholesky {
    cholmod_common common;
    cholmod_factor *factor;
};

void ost_cholesky_init(void)
{
#if !defined(OST_STATIC_CHOLMOD) /* The wheels have neither OpenMP nor OpenBLAS. */
    ost_foreign_threads_init((ost_function)cholmod_start);
#endif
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
        .sorted = 0,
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
        return OST_FAIL(error, "this CHOLMOD was built without a module that Osteo needs");
    default:
        return OST_FAIL(error, "CHOLMOD failed with status %d", common->status);
    }
}

static void release(void *object)
{
    ost_cholesky *cholesky = object;
    if (cholesky->factor && cholesky->factor->is_super)
        cholesky->factor->x = NULL; /* CHOLMOD must not free values that Osteo allocated. */
    cholmod_free_factor(&cholesky->factor, &cholesky->common);
    cholmod_finish(&cholesky->common);
}

static void configure(cholmod_common *common)
{
    cholmod_start(common);
    common->print = 0;
    /* On meshes METIS costs more than it saves, and it draws on the global rand(). */
    common->nmethods = 1;
    common->method[0].ordering = CHOLMOD_AMD;
    /* With few operations per entry of the factor,
     * the simplicial method is faster than calling BLAS. */
    common->supernodal = CHOLMOD_AUTO;
    common->supernodal_switch = 100;
    common->final_ll = true;
    common->grow2 = 0;
}

/* Orders the rows by constrained minimum degree (CAMD),
 * which also counts the fill in later stages. */
static ost_status analyse_in_stages(ost_cholesky *cholesky, cholmod_sparse *matrix,
                                    const int32_t *stages, int32_t kept_last, ost_memory *memory,
                                    ost_error *error)
{
    cholmod_common *common = &cholesky->common;
    int32_t size = (int32_t)matrix->ncol;
    int32_t *order = OST_TEMP(memory, int32_t, size), *sets = OST_TEMP(memory, int32_t, size);
    if (memory->failed)
        return OST_NO_MEMORY;
    if (kept_last < size) {
        for (int32_t row = 0, last = size - kept_last - 1; row < size; row++)
            sets[row] = row <= last ? stages[row] : stages[last] + 1;
        cholmod_camd(matrix, NULL, 0, sets, order, common);
    }
    OST_TRY(translate_status(common, error));
    for (int32_t row = size - kept_last; row < size; row++)
        order[row] = row;
    common->method[0].ordering = kept_last < size ? CHOLMOD_GIVEN : CHOLMOD_NATURAL;
    common->postorder = false;
    cholesky->factor = cholmod_analyze_p(matrix, order, NULL, 0, common);
    return translate_status(common, error);
}

ost_status ost_cholesky_analyse(const ost_symmetric *pattern, const int32_t *stages,
                                int32_t kept_last, ost_cholesky **cholesky, ost_memory *memory,
                                ost_error *error)
{
    ost_cholesky *made = *cholesky = OST_KEEP(memory, ost_cholesky, 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    configure(&made->common);
    ost_memory_adopt(memory, made, release);
    if (memory->failed)
        return OST_NO_MEMORY;

    cholmod_sparse matrix = borrow(pattern, CHOLMOD_PATTERN);
    if (stages)
        return analyse_in_stages(made, &matrix, stages, kept_last, memory, error);
    made->factor = cholmod_analyze(&matrix, &made->common);
    return translate_status(&made->common, error);
}

/* Returns supernode s. In a simplicial factor, each column is a supernode. */
static ost_supernode supernode_at(const cholmod_factor *lower, int32_t s)
{
    const double *values = lower->x;
    if (!lower->is_super) {
        const int32_t *starts = lower->p, *heights = lower->nz, *rows = lower->i;
        return (ost_supernode){1, heights[s], rows + starts[s], values + starts[s]};
    }
    const int32_t *columns = lower->super, *starts = lower->pi, *rows = lower->s;
    return (ost_supernode){columns[s + 1] - columns[s], starts[s + 1] - starts[s], rows + starts[s],
                           values + ((const int32_t *)lower->px)[s]};
}

/* CHOLMOD lets NaN through. Any NaN in the factor reaches the diagonal,
 * so checking the pivots is enough. */
static bool has_valid_pivots(ost_supernode block)
{
    for (int32_t c = 0; c < block.width; c++) {
        double pivot = block.values[(int64_t)c * block.height + c];
        if (!(pivot > 0 && isfinite(pivot)))
            return false;
    }
    return true;
}

int64_t ost_cholesky_storage_size(const ost_cholesky *cholesky)
{
    return cholesky->factor->is_super ? (int64_t)cholesky->factor->xsize : 0;
}

ost_status ost_cholesky_factor(ost_cholesky *cholesky, const ost_symmetric *matrix, double *storage,
                               ost_supernodal *factor, ost_memory *memory, ost_error *error)
{
    cholmod_sparse values = borrow(matrix, CHOLMOD_REAL);
    cholmod_factor *lower = cholesky->factor;
    if (lower->is_super) {
        lower->x =
            storage ? storage : OST_KEEP(memory, double, ost_cholesky_storage_size(cholesky));
        if (memory->failed)
            return OST_NO_MEMORY;
        lower->xtype = CHOLMOD_REAL;
    }
    int held = ost_foreign_threads_hold();
    cholmod_factorize(&values, lower, &cholesky->common);
    ost_foreign_threads_restore(held);
    OST_TRY(translate_status(&cholesky->common, error));
    cholmod_free_work(&cholesky->common);

    int32_t count = lower->is_super ? (int32_t)lower->nsuper : matrix->size;
    *factor =
        (ost_supernodal){matrix->size, count, lower->Perm, OST_KEEP(memory, ost_supernode, count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < count; s++) {
        factor->supernodes[s] = supernode_at(lower, s);
        if (!has_valid_pivots(factor->supernodes[s]))
            return OST_FAIL_SINGULAR(error,
                                     "the system could not be factored: a pivot is not finite");
    }
    return OST_OK;
}

void ost_cholesky_forget_values(ost_cholesky *cholesky)
{
    cholmod_factor *lower = cholesky->factor;
    if (lower->is_super)
        lower->x = NULL; /* CHOLMOD must not free values that Osteo allocated. */
    else
        cholmod_change_factor(CHOLMOD_PATTERN, true, false, true, true, lower, &cholesky->common);
}

ost_status ost_factor_matrix(const ost_symmetric *matrix, ost_supernodal *factor,
                             ost_memory *memory, ost_error *error)
{
    ost_cholesky *cholesky;
    OST_TRY(ost_cholesky_analyse(matrix, NULL, 0, &cholesky, memory, error));
    return ost_cholesky_factor(cholesky, matrix, NULL, factor, memory, error);
}
