/* Sparse Cholesky factorisation, by CHOLMOD. */
#pragma once
#include "base/memory.h"
#include "base/progress.h"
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

/* Analyses as ost_cholesky_analyse does, but the supernodes always come in postorder.
 *   stages   by row, in any order, or NULL: the rows of a stage are eliminated before those of the
 * next */
OST_MUST_USE ost_status ost_cholesky_analyse_whole(const ost_symmetric *pattern, int32_t *stages,
                                                   ost_cholesky **cholesky, ost_memory *memory,
                                                   ost_error *error);

/* Returns the count of floating-point operations that a factorisation takes. */
double ost_cholesky_operations(const ost_cholesky *cholesky);

/* Factors a matrix that is not needed afterwards, and keeps the factor in `memory`. To lower the
 * peak, this may release `matrix_memory`, which holds the matrix. */
OST_MUST_USE ost_status ost_cholesky_factor_once(ost_cholesky *cholesky,
                                                 const ost_symmetric *matrix,
                                                 ost_memory *matrix_memory, ost_supernodal *factor,
                                                 ost_memory *memory, ost_error *error);

/* Factors as ost_cholesky_factor_once does, but into `singles`, by sparse/multifrontal.h. The
 * analysis must be supernodal, which it is if ost_cholesky_storage_size is not 0. */
OST_MUST_USE ost_status ost_cholesky_factor_into_floats(ost_cholesky *cholesky,
                                                        const ost_symmetric *matrix,
                                                        ost_memory *matrix_memory,
                                                        ost_supernodal *factor,
                                                        ost_progress *progress, ost_memory *memory);
