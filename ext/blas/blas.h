/* The four routines of BLAS and LAPACK that CHOLMOD's supernodal factorisation calls.
 *
 * The wheels link these in place of OpenBLAS, which would be nine tenths of their size. Each
 * routine has only the case that CHOLMOD asks for, and ignores the letters that would choose
 * another. Matrices are stored by columns. The routines start no thread and allocate nothing. */
#pragma once

/* C = alpha A B' + beta C, for an m by n matrix C. If beta is 0, C is not read. */
void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);

/* C = alpha A A' + beta C, in the lower triangle of C alone. */
void dsyrk_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha,
            const double *a, const int *lda, const double *beta, double *c, const int *ldc);

/* Replaces the m by n matrix B by X, where X A' = B for a lower triangle A. alpha is taken as 1. */
void dtrsm_(const char *side, const char *uplo, const char *transa, const char *diag, const int *m,
            const int *n, const double *alpha, const double *a, const int *lda, double *b,
            const int *ldb);

/* Replaces the lower triangle of A by L, where A = L L'. Sets `info` to 0, or else to the number of
 * the first column, counted from 1, whose pivot is not positive. */
void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info);
