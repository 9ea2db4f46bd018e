/* A supernodal Cholesky factor, P A P' = L L'. */
#pragma once
#include <stdint.h>

/* A supernode is neighbouring columns of L with one pattern, as a dense block stored by columns.
 * Its first `width` rows are its own columns; the other rows rise, and belong to its ancestors. */
typedef struct {
    int32_t width, height;
    const int32_t *rows;
    union {
        const double *values;
        const float *singles; /* In place of `values`, in a factor from sparse/multifrontal.h. */
    };
} ost_supernode;

typedef struct {
    int32_t size, supernode_count;
    const int32_t *original; /* Row r of L stands for row original[r] of A. */
    /* The supernodes are in the order of their columns, so ancestors come later. */
    ost_supernode *supernodes;
} ost_supernodal;

/* One past the last column of supernode s. */
static inline int32_t ost_end_column(const ost_supernodal *factor, int32_t s)
{
    return factor->supernodes[s].rows[0] + factor->supernodes[s].width;
}
