/* The dense kernels under blas.h, which are compiled once for each width of vector. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/cpu.h"

/* C = alpha A B' + beta C. A has `rows` rows, B has `columns`, and both have `depth` columns. */
typedef struct {
    ptrdiff_t rows, columns, depth;
    double alpha, beta;
    const double *a, *b;
    double *c;
    ptrdiff_t lda, ldb, ldc;
    bool is_lower; /* Whether the entries of C above its diagonal are left alone. */
} ost_product;

/* X L' = B, where X replaces B. The triangle L has `columns` columns. */
typedef struct {
    ptrdiff_t rows, columns;
    const double *l;
    double *b;
    ptrdiff_t ldl, ldb;
} ost_triangular;

enum { OST_NARROW = 8 };

typedef struct {
    void (*multiply)(const ost_product *product);
    /* Solves a system of at most OST_NARROW columns. */
    void (*substitute)(const ost_triangular *system);
} ost_dense_kernels;

extern const ost_dense_kernels ost_dense_baseline, ost_dense_avx2, ost_dense_avx512;
