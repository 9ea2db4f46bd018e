/* Forward and back substitution through the panels, for eight right-hand sides. See math/simd.h. */
#pragma once
#include "math/simd.h"
#include "sparse/local_solve.h"

KERNEL void forward(const ost_panel *panel, const int width, ost_lanes *x)
{
    const float *values = panel->values;
    f32x8 known[OST_PANEL_WIDTH];
    for (int r = 0; r < width; r++, values += width) {
        known[r] = f32x8_load(x[panel->first + r].lane);
        for (int c = 0; c < r; c++)
            known[r] = f32x8_fmadd(f32x8_splat(values[c]), known[c], known[r]);
        f32x8_store(x[panel->first + r].lane, known[r]);
    }
    const int32_t *rows = panel->rows;
    for (const int32_t *end = rows + panel->row_count; rows < end; rows++, values += width) {
        f32x8 sum = f32x8_load(x[*rows].lane);
        for (int c = 0; c < width; c++)
            sum = f32x8_fmadd(f32x8_splat(values[c]), known[c], sum);
        f32x8_store(x[*rows].lane, sum);
    }
}

/* Back substitution through one panel. Returns how many of the panel's values end above `floor`. */
KERNEL int backward(const ost_panel *panel, const int width, ost_lanes *x, f32x8 floor,
                    uint8_t *above_floor)
{
    const float *values = panel->values;
    f32x8 sums[OST_PANEL_WIDTH];
    for (int c = 0; c < width; c++)
        sums[c] =
            f32x8_mul(f32x8_load(x[panel->first + c].lane), f32x8_splat(values[c * width + c]));
    /* Rows are read in the order in which they were solved,
     * so the newest values are needed last. */
    for (int64_t r = panel->row_count - 1; r >= 0; r--) {
        f32x8 known = f32x8_load(x[panel->rows[r]].lane);
        for (int c = 0; c < width; c++)
            sums[c] = f32x8_fmadd(f32x8_splat(values[(width + r) * width + c]), known, sums[c]);
    }
    int count = 0;
    for (int r = width - 1; r >= 0; r--) {
        f32x8_store(x[panel->first + r].lane, sums[r]);
        above_floor[panel->first + r] = (uint8_t)f32x8_lt_mask(floor, sums[r]);
        count += ost_count_lanes(above_floor[panel->first + r]);
        for (int c = 0; c < r; c++)
            sums[c] = f32x8_fmadd(f32x8_splat(values[r * width + c]), sums[r], sums[c]);
    }
    return count;
}

KERNEL bool boundary_is_above_floor(const ost_panel *panel, const uint8_t *above_floor)
{
    for (int32_t r = 0; r < panel->row_count; r++) {
        if (above_floor[panel->rows[r]])
            return true;
    }
    return false;
}

/* Calls `step` with a constant width, so that each width gets code of its own,
 * with its sums in registers. */
#define BY_WIDTH(step, panel, ...)                                                                 \
    ((panel)->width == 4   ? step(panel, 4, __VA_ARGS__)                                           \
     : (panel)->width == 1 ? step(panel, 1, __VA_ARGS__)                                           \
     : (panel)->width == 2 ? step(panel, 2, __VA_ARGS__)                                           \
                           : step(panel, 3, __VA_ARGS__))

KERNEL int64_t substitute(const ost_panels *factor, const int32_t *parents, float floor,
                          ost_local_workspace workspace)
{
    for (int32_t p = 0; p < factor->count; p++) {
        if (!workspace.live[p])
            continue;
        BY_WIDTH(forward, &factor->panels[p], workspace.x);
        workspace.live[parents[p]] = true;
    }
    int64_t count = 0;
    for (int32_t p = factor->count - 1; p >= 0; p--) {
        const ost_panel *panel = &factor->panels[p];
        if (!workspace.live[p] &&
            !(workspace.live[parents[p]] && boundary_is_above_floor(panel, workspace.above_floor)))
            continue;
        workspace.live[p] = true;
        count += BY_WIDTH(backward, panel, workspace.x, f32x8_splat(floor), workspace.above_floor);
    }
    return count;
}
