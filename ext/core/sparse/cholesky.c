#include "sparse/cholesky.h"

#include <cholmod.h>
#include <math.h>

#include "sparse/foreign_threads.h"
#include "sparse/multifrontal.h"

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

static ost_status create(ost_cholesky **cholesky, ost_memory *memory)
{
    ost_cholesky *made = *cholesky = OST_KEEP(memory, ost_cholesky, 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    configure(&made->common);
    ost_memory_adopt(memory, made, release);
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

ost_status ost_cholesky_analyse(const ost_symmetric *pattern, const int32_t *stages,
                                int32_t kept_last, ost_cholesky **cholesky, ost_memory *memory,
                                ost_error *error)
{
    OST_TRY(create(cholesky, memory));
    ost_cholesky *made = *cholesky;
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
        return (ost_supernode){1, heights[s], rows + starts[s], {values + starts[s]}};
    }
    const int32_t *columns = lower->super, *starts = lower->pi, *rows = lower->s;
    return (ost_supernode){columns[s + 1] - columns[s],
                           starts[s + 1] - starts[s],
                           rows + starts[s],
                           {values ? values + ((const int32_t *)lower->px)[s] : NULL}};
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

static ost_status attach_storage(ost_cholesky *cholesky, double *storage, ost_memory *memory)
{
    cholmod_factor *lower = cholesky->factor;
    if (!lower->is_super)
        return OST_OK;
    lower->x = storage ? storage : OST_KEEP(memory, double, ost_cholesky_storage_size(cholesky));
    if (memory->failed)
        return OST_NO_MEMORY;
    lower->xtype = CHOLMOD_REAL;
    return OST_OK;
}

static ost_status list_supernodes(ost_cholesky *cholesky, ost_supernodal *factor,
                                  ost_memory *memory)
{
    cholmod_free_work(&cholesky->common);
    const cholmod_factor *lower = cholesky->factor;
    int32_t count = (int32_t)(lower->is_super ? lower->nsuper : lower->n);
    *factor = (ost_supernodal){(int32_t)lower->n, count, lower->Perm,
                               OST_KEEP(memory, ost_supernode, count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < count; s++)
        factor->supernodes[s] = supernode_at(lower, s);
    return OST_OK;
}

/* Checks the factorisation that has just run, and lists its supernodes. */
static ost_status describe_factor(ost_cholesky *cholesky, ost_supernodal *factor,
                                  ost_memory *memory, ost_error *error)
{
    OST_TRY(translate_status(&cholesky->common, error));
    OST_TRY(list_supernodes(cholesky, factor, memory));
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        if (!has_valid_pivots(factor->supernodes[s]))
            return OST_FAIL_SINGULAR(error,
                                     "the system could not be factored: a pivot is not finite");
    }
    return OST_OK;
}

ost_status ost_cholesky_factor(ost_cholesky *cholesky, const ost_symmetric *matrix, double *storage,
                               ost_supernodal *factor, ost_memory *memory, ost_error *error)
{
    cholmod_sparse values = borrow(matrix, CHOLMOD_REAL);
    OST_TRY(attach_storage(cholesky, storage, memory));
    int held = ost_foreign_threads_hold();
    cholmod_factorize(&values, cholesky->factor, &cholesky->common);
    ost_foreign_threads_restore(held);
    return describe_factor(cholesky, factor, memory, error);
}

void ost_cholesky_forget_values(ost_cholesky *cholesky)
{
    cholmod_factor *lower = cholesky->factor;
    if (lower->is_super)
        lower->x = NULL; /* CHOLMOD must not free values that Osteo allocated. */
    else
        cholmod_change_factor(CHOLMOD_PATTERN, true, false, true, true, lower, &cholesky->common);
}

ost_status ost_cholesky_analyse_whole(const ost_symmetric *pattern, int32_t *stages,
                                      ost_cholesky **cholesky, ost_memory *memory, ost_error *error)
{
    if (!stages)
        return ost_cholesky_analyse(pattern, NULL, 0, cholesky, memory, error);
    ost_memory_mark start = ost_mark_memory(memory);
    int32_t *order = OST_TEMP(memory, int32_t, pattern->size);
    OST_TRY(create(cholesky, memory));
    cholmod_common *common = &(*cholesky)->common;
    cholmod_sparse matrix = borrow(pattern, CHOLMOD_PATTERN);
    cholmod_camd(&matrix, NULL, 0, stages, order, common);
    OST_TRY(translate_status(common, error));
    common->method[0].ordering = CHOLMOD_GIVEN;
    /* A large factor is short of memory, so its supernodes may be padded with fewer zeros. */
    for (int i = 0; i < 3; i++)
        common->zrelax[i] /= 2;
    (*cholesky)->factor = cholmod_analyze_p(&matrix, order, NULL, 0, common);
    ost_rewind_memory(memory, start);
    return translate_status(common, error);
}

double ost_cholesky_operations(const ost_cholesky *cholesky)
{
    return cholesky->common.fl;
}

/* Makes the lower triangle of P A P', where row r stands for row original[r] of A. */
static ost_status permute(const ost_symmetric *from, const int32_t *original, ost_symmetric *to,
                          ost_memory *memory)
{
    int32_t size = from->size, count = from->starts[size];
    *to = (ost_symmetric){size, OST_TEMP(memory, int32_t, (int64_t)size + 2),
                          OST_TEMP(memory, int32_t, count), OST_TEMP(memory, double, count)};
    ost_memory_mark start = ost_mark_memory(memory);
    int32_t *place = OST_TEMP(memory, int32_t, size);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t row = 0; row < size; row++)
        place[original[row]] = row;
    for (int32_t c = 0; c < size; c++) {
        for (int32_t e = from->starts[c]; e < from->starts[c + 1]; e++) {
            int32_t a = place[c], b = place[from->rows[e]];
            to->starts[(a < b ? a : b) + 2]++;
        }
    }
    for (int32_t c = 0; c < size; c++)
        to->starts[c + 2] += to->starts[c + 1];
    for (int32_t c = 0; c < size; c++) {
        for (int32_t e = from->starts[c]; e < from->starts[c + 1]; e++) {
            int32_t a = place[c], b = place[from->rows[e]], at = to->starts[(a < b ? a : b) + 1]++;
            to->rows[at] = a < b ? b : a, to->values[at] = from->values[e];
        }
    }
    ost_rewind_memory(memory, start);
    return OST_OK;
}

ost_status ost_cholesky_factor_once(ost_cholesky *cholesky, const ost_symmetric *matrix,
                                    ost_memory *matrix_memory, ost_supernodal *factor,
                                    ost_memory *memory, ost_error *error)
{
    if (!cholesky->factor->is_super)
        return ost_cholesky_factor(cholesky, matrix, NULL, factor, memory, error);
    ost_memory_mark start = ost_mark_memory(memory);
    ost_symmetric permuted;
    OST_TRY(permute(matrix, cholesky->factor->Perm, &permuted, memory));
    ost_memory_release(matrix_memory);
    OST_TRY(attach_storage(cholesky, NULL, memory));
    cholmod_sparse values = borrow(&permuted, CHOLMOD_REAL);
    int held = ost_foreign_threads_hold();
    cholmod_super_numeric(&values, NULL, (double[2]){0, 0}, cholesky->factor, &cholesky->common);
    ost_foreign_threads_restore(held);
    ost_rewind_memory(memory, start);
    return describe_factor(cholesky, factor, memory, error);
}

ost_status ost_cholesky_factor_into_floats(ost_cholesky *cholesky, const ost_symmetric *matrix,
                                           ost_memory *matrix_memory, ost_supernodal *factor,
                                           ost_progress *progress, ost_memory *memory)
{
    OST_TRY(list_supernodes(cholesky, factor, memory));
    ost_memory_mark start = ost_mark_memory(memory);
    ost_symmetric permuted;
    OST_TRY(permute(matrix, factor->original, &permuted, memory));
    ost_memory_release(matrix_memory);
    OST_TRY(ost_factor_into_floats(&permuted, factor, progress, memory));
    ost_rewind_memory(memory, start);
    return OST_OK;
}
