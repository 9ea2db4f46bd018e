/* The factor of a diagonally dominant matrix with no positive entry off the diagonal, packed in
 * single precision: P A P' = (I - N) D (I - N)'.
 *
 * N has no negative entry. So a right-hand side with none is solved by adding and multiplying
 * alone, nothing cancels, and floats are enough however ill-conditioned A is. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/lanes.h"
#include "sparse/supernodal.h"

enum { OST_PANEL_WIDTH = 4 };

/* Neighbouring columns with one pattern. `values` goes by rows: first its own, with 1 / D on the
 * diagonal, and then those of `rows`. These rise, and belong to its ancestors. */
typedef struct {
    int32_t first, width, row_count;
    const int32_t *rows;
    const float *values;
} ost_panel;

/* Only read once it is made, so any number of threads may solve with it. */
typedef struct {
    int32_t size, count;
    int32_t *original; /* Row r of the factor stands for row original[r] of A. */
    ost_panel *panels; /* In the order of their columns, so ancestors come later. */
} ost_panels;

/* Packs the first `size` columns of `factor`.
 *   names   by row of `factor`: the row that it is in the panels; NULL for the same */
OST_MUST_USE ost_status ost_pack_panels(const ost_supernodal *factor, int32_t size,
                                        const int32_t *names, ost_panels *packed,
                                        ost_memory *memory);
