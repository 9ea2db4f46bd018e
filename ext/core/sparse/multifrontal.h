/* Multifrontal Cholesky factorisation (Duff and Reid 1983), for factors too large to hold in
 * doubles.
 *
 * Each front is eliminated in doubles, and its columns are never read again. So they can be rounded
 * to floats as they are stored, and the error of a solve grows only with the square root of the
 * condition number. Iterative refinement removes it. */
#pragma once
#include "base/cpu.h"
#include "base/memory.h"
#include "base/progress.h"
#include "sparse/supernodal.h"
#include "sparse/symmetric.h"

/* Returns OST_SINGULAR unless the matrix is positive definite.
 *   matrix   the lower triangle of P A P', with the rows of a column in any order
 *   factor   has the factor's pattern, in postorder. It gets narrower supernodes with `singles`,
 *            which are kept in `memory` and borrow the pattern's rows. */
OST_MUST_USE ost_status ost_factor_into_floats(const ost_symmetric *matrix, ost_supernodal *factor,
                                               ost_progress *progress, ost_memory *memory);

enum { OST_PANEL_WIDTH = 96, OST_TILE_ROWS = 12, OST_TILE_COLUMNS = 4 };

/* A dense symmetric matrix whose first `width` columns are being eliminated. */
typedef struct {
    int32_t size, width;
    double *values; /* The lower triangle, packed by columns. */
    /* A copy of the eliminated columns: by tile of rows, then by column, then by row of the tile.
     */
    double *panel;
} ost_front;

/* Returns column `c` of a front, indexed by row. Only the rows from `c` on exist. */
static inline double *ost_front_column(const ost_front *front, int64_t c)
{
    return front->values + c * (2 * (int64_t)front->size - c - 1) / 2;
}

typedef struct {
    /* Factors the first `width` columns, and fills `panel`. Returns false at a bad pivot. */
    bool (*factor_panel)(const ost_front *front);
    /* Subtracts the panel's outer product from the columns `first` up to `end`. */
    void (*update)(const ost_front *front, int32_t first, int32_t end);
} ost_front_kernels;

#if OST_X86
extern const ost_front_kernels ost_front_kernels_avx2;
#endif
