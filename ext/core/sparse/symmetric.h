/* A sparse symmetric matrix. */
#pragma once
#include <stdint.h>

/* The lower triangle, by columns. Column c is entries starts[c] to starts[c + 1] - 1, with rising
 * rows and the diagonal first, unless a function says otherwise. */
typedef struct {
    int32_t size;
    int32_t *starts;
    int32_t *rows;
    double *values;
} ost_symmetric;

static inline double *ost_diagonal(const ost_symmetric *matrix, int32_t column)
{
    return &matrix->values[matrix->starts[column]];
}
