/* Sparse Cholesky factorisation, by CHOLMOD's supernodal method. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "sparse/supernodal.h"
#include "sparse/symmetric.h"

typedef struct ost_cholesky ost_cholesky;

/* Call once, before any other thread factors. */
void ost_cholesky_init(void);

/* Orders the matrix to keep the factor small. Reads the pattern alone, so another thread may be
 * writing the values. Free `*cholesky` whatever the status. */
OST_MUST_USE ost_status ost_cholesky_analyse(const ost_symmetric *pattern, ost_cholesky **cholesky,
                                             ost_error *error);

/* Factors a matrix with the analysed pattern. Fails unless it is positive definite. `factor`
 * borrows from `cholesky`, until that is factored again or freed. */
OST_MUST_USE ost_status ost_cholesky_factor(ost_cholesky *cholesky, const ost_symmetric *matrix,
                                            ost_supernodal *factor, ost_error *error);

/* Both steps at once. The factor belongs to `memory`. */
OST_MUST_USE ost_status ost_factor_matrix(const ost_symmetric *matrix, ost_supernodal *factor,
                                          ost_memory *memory, ost_error *error);

/* Accepts NULL. */
void ost_cholesky_free(ost_cholesky *cholesky);
