/* The kernels of product.h, in the vector extensions of GCC and Clang. The product follows Goto and
 * van de Geijn, "Anatomy of High-Performance Matrix Multiplication" (2008).
 *
 * The including file defines TARGET, an attribute; LANES, the doubles in a vector; and COLUMNS, the
 * columns of a tile, which with three vectors to a column should nearly fill the registers. */
#pragma once
#include <string.h>

#include "product.h"

#define KERNEL TARGET static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

typedef double vector __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

/* A packed block of A takes 144 KB of the stack, and stays in the second level of cache. */
enum { VECTORS = 3, ROWS = VECTORS * LANES, BLOCK_ROWS = 96, BLOCK_DEPTH = 192 };

KERNEL ptrdiff_t least(ptrdiff_t a, ptrdiff_t b)
{
    return a < b ? a : b;
}

/* Copies `count` rows into a sliver that is `width` rows high, and pads it with zeros. */
KERNEL void pack(double *to, const double *from, ptrdiff_t stride, ptrdiff_t count, ptrdiff_t depth,
                 const int width)
{
    for (ptrdiff_t p = 0; p < depth; p++, to += width, from += stride) {
        if (count >= width) {
            memcpy(to, from, (size_t)width * sizeof *to);
            continue;
        }
        for (int i = 0; i < width; i++)
            to[i] = i < count ? from[i] : 0;
    }
}

/* Sets the tile of C whose first entry is (row, column), from two packed slivers. */
KERNEL void multiply_tile(const ost_product *job, const double *a, const double *b, ptrdiff_t depth,
                          double beta, ptrdiff_t row, ptrdiff_t column)
{
    vector sums[COLUMNS][VECTORS] = {0};
    for (ptrdiff_t p = 0; p < depth; p++, a += ROWS, b += COLUMNS) {
        UNROLLED
        for (int j = 0; j < COLUMNS; j++) {
            UNROLLED
            for (int v = 0; v < VECTORS; v++)
                sums[j][v] += ((const vector *)a)[v] * b[j];
        }
    }
    const double alpha = job->alpha;
    const ptrdiff_t ldc = job->ldc;
    double *c = job->c + row + column * ldc;
    ptrdiff_t rows = least(job->rows - row, ROWS), columns = least(job->columns - column, COLUMNS);
    if (rows == ROWS && columns == COLUMNS && !(job->is_lower && row < column + COLUMNS - 1)) {
        UNROLLED
        for (int j = 0; j < COLUMNS; j++) {
            vector *to = (vector *)(c + j * ldc);
            UNROLLED
            for (int v = 0; v < VECTORS; v++)
                to[v] = beta == 0 ? alpha * sums[j][v] : alpha * sums[j][v] + beta * to[v];
        }
        return;
    }
    double tile[COLUMNS][ROWS];
    UNROLLED
    for (int j = 0; j < COLUMNS; j++) {
        UNROLLED
        for (int v = 0; v < VECTORS; v++)
            ((vector *)tile[j])[v] = alpha * sums[j][v];
    }
    for (ptrdiff_t j = 0; j < columns; j++, c += ldc) {
        for (ptrdiff_t i = job->is_lower && column + j > row ? column + j - row : 0; i < rows; i++)
            c[i] = beta == 0 ? tile[j][i] : tile[j][i] + beta * c[i];
    }
}

TARGET static void multiply(const ost_product *job)
{
    _Alignas(64) double a[BLOCK_ROWS * BLOCK_DEPTH], b[COLUMNS * BLOCK_DEPTH];
    for (ptrdiff_t p = 0; p == 0 || p < job->depth; p += BLOCK_DEPTH) {
        ptrdiff_t depth = least(job->depth - p, BLOCK_DEPTH);
        double beta = p == 0 ? job->beta : 1;
        for (ptrdiff_t first = 0; first < job->rows; first += BLOCK_ROWS) {
            ptrdiff_t end = least(first + BLOCK_ROWS, job->rows);
            for (ptrdiff_t i = first; i < end; i += ROWS)
                pack(a + (i - first) * depth, job->a + i + p * job->lda, job->lda, end - i, depth,
                     ROWS);
            for (ptrdiff_t j = 0; j < (job->is_lower ? end : job->columns); j += COLUMNS) {
                pack(b, job->b + j + p * job->ldb, job->ldb, job->columns - j, depth, COLUMNS);
                for (ptrdiff_t i = first; i < end; i += ROWS) {
                    if (!job->is_lower || i + ROWS > j)
                        multiply_tile(job, a + (i - first) * depth, b, depth, beta, i, j);
                }
            }
        }
    }
}

TARGET static void substitute(const ost_triangular *job)
{
    double l[OST_NARROW][OST_NARROW] = {0};
    for (int j = 0; j < job->columns; j++) {
        for (int p = 0; p < j; p++)
            l[j][p] = job->l[j + p * job->ldl];
        l[j][j] = 1 / job->l[j + j * job->ldl];
    }
    const ptrdiff_t ldb = job->ldb, columns = job->columns;
    double *b = job->b;
    for (; b + LANES <= job->b + job->rows; b += LANES) {
        vector x[OST_NARROW];
        UNROLLED
        for (int j = 0; j < OST_NARROW; j++) {
            if (j >= columns)
                break;
            x[j] = *(vector *)(b + j * ldb);
            UNROLLED
            for (int p = 0; p < j; p++)
                x[j] -= x[p] * l[j][p];
            *(vector *)(b + j * ldb) = x[j] *= l[j][j];
        }
    }
    for (; b < job->b + job->rows; b++) {
        for (int j = 0; j < columns; j++) {
            double x = b[j * ldb];
            for (int p = 0; p < j; p++)
                x -= b[p * ldb] * l[j][p];
            b[j * ldb] = x * l[j][j];
        }
    }
}
