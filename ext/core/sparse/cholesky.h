/* Sparse Cholesky factorisation, by CHOLMOD. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "sparse/supernodal.h"
#include "sparse/symmetric.h"

typedef struct ost_cholesky ost_cholesky;

/* Call once, before any other thread factors. */
void ost_cholesky_init(void);

/* Orders the matrix to keep the factor small. Reads the pattern alone, so another thread may be
 * writing the values; the rows of a column may come in any order. `*cholesky` belongs to `memory`.
 *   stages      NULL, and the supernodes come in postorder. Or by row, rising from 0: no row
 *               moves to another stage.
 *   kept_last   with stages: how many of the last rows stay just where they are */
OST_MUST_USE ost_status ost_cholesky_analyse(const ost_symmetric *pattern, const int32_t *stages,
                                             int32_t kept_last, ost_cholesky **cholesky,
                                             ost_memory *memory, ost_error *error);

/* How many values the factor needs room for. */
int64_t ost_cholesky_room(const ost_cholesky *cholesky);

/* Factors a matrix with the analysed pattern. Fails unless it is positive definite.
 *   room     caller-owned, in any state; NULL to take it from `memory`
 *   factor   borrows from `cholesky` and `room` */
OST_MUST_USE ost_status ost_cholesky_factor(ost_cholesky *cholesky, const ost_symmetric *matrix,
                                            double *room, ost_supernodal *factor,
                                            ost_memory *memory, ost_error *error);

/* Frees the values of the last factor. The analysis stays, and serves for the next. */
void ost_cholesky_forget_values(ost_cholesky *cholesky);

/* Both steps at once. The factor belongs to `memory`. */
OST_MUST_USE ost_status ost_factor_matrix(const ost_symmetric *matrix, ost_supernodal *factor,
                                          ost_memory *memory, ost_error *error);
