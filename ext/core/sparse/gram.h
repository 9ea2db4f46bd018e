/* The Gram matrix B' B of a sparse matrix B, as in the normal equations of least squares. */
#pragma once
#include "base/memory.h"
#include "base/progress.h"
#include "sparse/supernodal.h"
#include "sparse/symmetric.h"

/* A sparse matrix, by rows. Row r is entries starts[r] to starts[r + 1] - 1, in any order. */
typedef struct {
    int32_t row_count, column_count;
    int32_t *starts, *columns;
    double *values;
} ost_sparse_rows;

/* Computes B' B, and keeps it in `memory`. Each column has its diagonal first, but its other rows
 * come in any order. */
OST_MUST_USE ost_status ost_gram_matrix(const ost_sparse_rows *root, ost_symmetric *gram,
                                        ost_memory *memory, ost_error *error);

/* Computes the Cholesky factor of B' B in double-double arithmetic (Dekker 1971), and rounds it to
 * doubles. The error of a solve then grows with the condition number of B, and not with its square.
 * This is many times slower than CHOLMOD. Returns OST_SINGULAR if a pivot is not positive.
 *   factor   has the pattern of the factor of B' B; its values are replaced by ones in `memory` */
OST_MUST_USE ost_status ost_factor_gram_precisely(const ost_sparse_rows *root,
                                                  ost_supernodal *factor, ost_progress *progress,
                                                  ost_memory *memory);
