/* A dense lower triangle, and its product with its own transpose. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

enum { OST_BAND = 8 };

typedef struct {
    double row[OST_BAND];
} ost_band_column;

/* Stored in bands of eight rows, each by columns as far as its diagonal. */
typedef struct {
    int32_t size;
    ost_band_column *bands;
} ost_lower_triangle;

/* All zero. */
OST_MUST_USE ost_status ost_reserve_triangle(int32_t size, ost_lower_triangle *triangle,
                                             ost_memory *memory);

static inline ost_band_column *ost_band(ost_lower_triangle triangle, int64_t band)
{
    return triangle.bands + band * (band + 1) * (OST_BAND / 2);
}

/* `column` is not greater than `row`. */
static inline double *ost_triangle_entry(ost_lower_triangle triangle, int32_t row, int32_t column)
{
    return &ost_band(triangle, row / OST_BAND)[column].row[row % OST_BAND];
}

/* Replaces L by the lower half of L L'. */
void ost_square_triangle(ost_lower_triangle triangle);
