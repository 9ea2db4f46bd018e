/* Solves A X = B for many columns, where each solution is negligible over most of the rows.
 *
 * A must be diagonally dominant with no positive entry off the diagonal, and B must not be
 * negative. A solution then obeys the maximum principle: in a region with no source it stays below
 * its values on the region's boundary. Each subtree of panels is such a region, so a subtree whose
 * boundary is below the floor is never visited,
 * and skipping it changes no value above the floor. */
#pragma once
#include "base/progress.h"
#include "sparse/entries.h"
#include "sparse/panels.h"

/* `solution` gets the entries of X above `floor`, in an order that does not depend on the thread
 * count. Columns are solved eight at a time, so number them with neighbours together. */
OST_MUST_USE ost_status ost_solve_local(const ost_panels *factor, const ost_entries *sources,
                                        int32_t column_count, double floor, ost_entries *solution,
                                        ost_progress *progress, ost_memory *memory);

/* One thread's workspace for the kernels. All its arrays are zero between batches. */
typedef struct {
    ost_lanes *x;         /* By row: the right-hand sides, and then the solutions. */
    uint8_t *above_floor; /* By row: a mask of the lanes that are solved and above the floor. */
    bool *live;           /* By panel: whether its rows of `x` may be other than zero. */
} ost_local_workspace;

#if OST_X86
int64_t ost_substitute_avx2(const ost_panels *factor, const int32_t *parents, float floor,
                            ost_local_workspace workspace);
#endif
