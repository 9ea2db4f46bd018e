/* A dense lower triangular matrix L, and the product L L' in place.
 *
 * BLAS is not used for the product. Automatic weights need sizes up to about 700 for 168,000
 * vertices, and spend under 5% of their time here even for a million. Against OpenBLAS 0.3.21 on
 * one AVX2 core, for sizes 200 to 3,000, dsyrk takes 2.8 to 1.3 times as long as this code, since
 * it ignores the triangle, and four times the memory. LAPACK's dlauum is about level up to size 400
 * and 2 to 2.4 times as fast from 800, in twice the memory. That gain of about 2% of the whole is
 * not worth linking BLAS on three platforms, where the extension now links only CHOLMOD. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

enum { OST_BAND = 8 };

typedef struct {
    double row[OST_BAND];
} ost_band_column;

/* The matrix is stored in bands of eight rows, each band by columns as far as its diagonal. */
typedef struct {
    int32_t size;
    ost_band_column *bands;
} ost_dense_lower;

/* Allocates a matrix of zeros, as a temporary of `memory`. */
OST_MUST_USE ost_status ost_reserve_dense_lower(int32_t size, ost_dense_lower *lower,
                                                ost_memory *memory);

static inline ost_band_column *ost_band(ost_dense_lower lower, int64_t band)
{
    return lower.bands + band * (band + 1) * (OST_BAND / 2);
}

/* Returns the address of an entry. `column` must not be greater than `row`. */
static inline double *ost_dense_lower_entry(ost_dense_lower lower, int32_t row, int32_t column)
{
    return &ost_band(lower, row / OST_BAND)[column].row[row % OST_BAND];
}

/* Replaces L by the lower triangle of L L'. */
void ost_dense_lower_times_transpose(ost_dense_lower lower);
