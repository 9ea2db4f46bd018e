/* Sparse Cholesky factorisation, by CHOLMOD. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "sparse/supernodal.h"
#include "sparse/symmetric.h"

typedef struct ost_cholesky ost_cholesky;

/* Finds the thread settings of CHOLMOD's libraries. Call it once, before any thread factors. */
void ost_cholesky_init(void);

/* The symbolic factorisation, with a fill-reducing ordering. Reads the pattern alone, so another
 * thread may be writing the values; the rows of a column may come in any order. `*cholesky` is kept
 * in `memory`.
 *   stages      by row, rising from 0: the ordering moves no row to another stage. With NULL the
 *               ordering is free, and the supernodes come in postorder.
 *   kept_last   with stages: how many of the last rows keep their positions */
OST_MUST_USE ost_status ost_cholesky_analyse(const ost_symmetric *pattern, const int32_t *stages,
                                             int32_t kept_last, ost_cholesky **cholesky,
                                             ost_memory *memory, ost_error *error);

/* Returns how many doubles the `storage` of ost_cholesky_factor must hold. */
int64_t ost_cholesky_storage_size(const ost_cholesky *cholesky);

/* Factors a matrix with the analysed pattern. Fails unless the matrix is positive definite.
 *   storage   caller-owned room for the factor's values, in any state;
 *             NULL to keep them in `memory`
 *   factor    borrows from `cholesky` and `storage` */
OST_MUST_USE ost_status ost_cholesky_factor(ost_cholesky *cholesky, const ost_symmetric *matrix,
                                            double *storage, ost_supernodal *factor,
                                            ost_memory *memory, ost_error *error);

/* Drops the values of the last factor. The analysis stays,
 * and serves for the next factorisation. */
void ost_cholesky_forget_values(ost_cholesky *cholesky);

/* Analyses and factors a matrix in one call. The factor is kept in `memory`. */
OST_MUST_USE ost_status ost_factor_matrix(const ost_symmetric *matrix, ost_supernodal *factor,
                                          ost_memory *memory, ost_error *error);
