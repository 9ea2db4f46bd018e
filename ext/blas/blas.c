#include "blas.h"

#include <math.h>

#include "product.h"

static const ost_dense_kernels *kernels(void)
{
#if OST_X86
    if (ost_use_avx2())
        return ost_use_avx512() ? &ost_dense_avx512 : &ost_dense_avx2;
#endif
    return &ost_dense_baseline;
}

/* Returns about half of `size`, as a multiple of OST_NARROW. */
static ptrdiff_t half_of(ptrdiff_t size)
{
    return (size / 2 + OST_NARROW - 1) / OST_NARROW * OST_NARROW;
}

/* NOLINTNEXTLINE(misc-no-recursion): each call has half of the columns. */
static void solve(ost_triangular job)
{
    if (job.columns <= OST_NARROW) {
        kernels()->substitute(&job);
        return;
    }
    ost_triangular left = job, right = job;
    left.columns = half_of(job.columns), right.columns -= left.columns;
    right.l += left.columns * (job.ldl + 1), right.b += left.columns * job.ldb;
    solve(left);
    kernels()->multiply(&(ost_product){job.rows, right.columns, left.columns, -1, 1, left.b,
                                       job.l + left.columns, right.b, job.ldb, job.ldl, job.ldb,
                                       false});
    solve(right);
}

static ptrdiff_t factor_narrow(ptrdiff_t size, double *a, ptrdiff_t lda)
{
    for (ptrdiff_t j = 0; j < size; j++) {
        double *column = a + j * lda;
        for (ptrdiff_t p = 0; p < j; p++) {
            for (ptrdiff_t i = j; i < size; i++)
                column[i] -= a[i + p * lda] * a[j + p * lda];
        }
        if (!(column[j] > 0))
            return j + 1;
        column[j] = sqrt(column[j]);
        for (ptrdiff_t i = j + 1; i < size; i++)
            column[i] /= column[j];
    }
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): each call has half of the columns. */
static ptrdiff_t factor(ptrdiff_t size, double *a, ptrdiff_t lda)
{
    if (size <= OST_NARROW)
        return factor_narrow(size, a, lda);
    ptrdiff_t half = half_of(size), rest = size - half, failed = factor(half, a, lda);
    if (failed)
        return failed;
    double *below = a + half, *trailing = below + half * lda;
    solve((ost_triangular){rest, half, a, below, lda, lda});
    kernels()->multiply(
        &(ost_product){rest, rest, half, -1, 1, below, below, trailing, lda, lda, lda, true});
    failed = factor(rest, trailing, lda);
    return failed ? half + failed : 0;
}

void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc)
{
    (void)transa, (void)transb;
    kernels()->multiply(
        &(ost_product){*m, *n, *k, *alpha, *beta, a, b, c, *lda, *ldb, *ldc, false});
}

void dsyrk_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha,
            const double *a, const int *lda, const double *beta, double *c, const int *ldc)
{
    (void)uplo, (void)trans;
    kernels()->multiply(&(ost_product){*n, *n, *k, *alpha, *beta, a, a, c, *lda, *lda, *ldc, true});
}

void dtrsm_(const char *side, const char *uplo, const char *transa, const char *diag, const int *m,
            const int *n, const double *alpha, const double *a, const int *lda, double *b,
            const int *ldb)
{
    (void)side, (void)uplo, (void)transa, (void)diag, (void)alpha;
    solve((ost_triangular){*m, *n, a, b, *lda, *ldb});
}

void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info)
{
    (void)uplo;
    *info = (int)factor(*n, a, *lda);
}
