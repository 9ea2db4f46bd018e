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

/* A panel is a few neighbouring columns with one pattern. `values` goes by rows: first the panel's
 * own rows, with 1 / D on the diagonal, and then the rows listed in `rows`, which rise and belong
 * to the panel's ancestors. */
typedef struct {
    int32_t first, width, row_count;
    const int32_t *rows;
    const float *values;
} ost_panel;

/* A packed factor. Solves only read it, so any number of threads may share one. */
typedef struct {
    int32_t size, count;
    int32_t *original; /* Row r of the factor stands for row original[r] of A. */
    /* The panels are in the order of their columns, so ancestors come later. */
    ost_panel *panels;
} ost_panels;

/* Packs the first `size` columns of `factor` into panels, which are kept in `memory`.
 *   row_map   by row of `factor`: its number in the panels; NULL to keep the numbers */
OST_MUST_USE ost_status ost_pack_panels(const ost_supernodal *factor, int32_t size,
                                        const int32_t *row_map, ost_panels *packed,
                                        ost_memory *memory);
