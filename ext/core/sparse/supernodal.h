/* A supernodal Cholesky factor, P A P' = L L', and substitution through one supernode.
 * Nothing here writes to the factor, so any number of threads may solve with it. */
#pragma once
#include <stdint.h>

#include "base/cpu.h"

typedef struct {
    int32_t size, supernode_count;
    const int32_t *original; /* Row r of L stands for row original[r] of A. */
    const int32_t *first_column, *first_row, *first_value; /* supernode_count + 1 each */
    const int32_t *rows;
    const double *values;
} ost_supernodal;

/* Neighbouring columns of L with one pattern, as a dense block stored by columns. Its first
 * `width` rows are its own columns; the rest belong to its ancestors, which come later. */
typedef struct {
    int32_t width, height;
    const int32_t *rows;
    const double *values;
} ost_supernode;

static inline ost_supernode ost_supernode_at(const ost_supernodal *factor, int32_t s)
{
    return (ost_supernode){
        .width = factor->first_column[s + 1] - factor->first_column[s],
        .height = factor->first_row[s + 1] - factor->first_row[s],
        .rows = factor->rows + factor->first_row[s],
        .values = factor->values + factor->first_value[s],
    };
}

/* One row of eight right-hand sides: a cache line. The factor is read once for all eight. */
enum { OST_LANES = 8 };
typedef struct {
    double lane[OST_LANES];
} ost_lanes;

typedef struct {
    void (*forward)(ost_supernode block, ost_lanes *x);  /* its part of x = inverse(L) x */
    void (*backward)(ost_supernode block, ost_lanes *x); /* its part of x = inverse(L') x */
} ost_substitution;

/* The kernels for this processor. */
ost_substitution ost_substitution_kernels(void);

#if OST_X86
extern const ost_substitution ost_substitution_avx2;
#endif
