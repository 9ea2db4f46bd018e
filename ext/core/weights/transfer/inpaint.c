#include "weights/transfer/inpaint.h"

#include "weights/spread.h"

/* A spring smooths over this fraction of its node's gap.
 * With any more, a skirt lags behind the thighs. */
static const double SMOOTHING = 0.7;

static ost_status inpaint(const ost_inpaint_problem *problem, ost_node_weights *rows,
                          ost_progress *progress, ost_memory *scratch, ost_memory *memory,
                          ost_error *error)
{
    const ost_surface *surface = problem->surface;
    bool *any_match = OST_TEMP(scratch, bool, surface->shell_count),
         *is_free = OST_TEMP(scratch, bool, surface->node_count);
    if (scratch->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++) {
        any_match[surface->shell[n]] |= problem->matched[n];
        is_free[n] = !problem->snug[n];
    }
    ost_patch patch;
    ost_entries targets;
    OST_TRY(ost_cut_patch(surface, is_free, 2, &patch, scratch));
    double *stiffness = OST_KEEP(scratch, double, patch.free_count);
    OST_TRY(ost_reserve_entries(&targets, ost_count_influences(rows), scratch));
    for (int32_t m = 0; m < patch.free_count; m++) {
        int32_t n = patch.node[m], shell = surface->shell[n];
        double length = ost_clamp(SMOOTHING * problem->gaps[n] / problem->scale, 1e-6,
                                  ost_max(problem->shells[shell].radius, 1e-6));
        stiffness[m] = problem->guided[n] || !any_match[shell] ? pow(length, -4) : 0;
        ost_append_row(&targets, m, ost_row_of(rows, n), 1);
    }
    ost_polyharmonic system = {.patch = &patch, .order = 2, .stiffness = stiffness};
    return ost_spread_weights(system, &targets, rows, progress, memory, error);
}

ost_status ost_inpaint_weights(const ost_inpaint_problem *problem, ost_node_weights *rows,
                               ost_progress *progress, ost_memory *memory, ost_error *error)
{
    ost_memory scratch = {0};
    ost_status status = inpaint(problem, rows, progress, &scratch, memory, error);
    ost_memory_release(&scratch);
    return status;
}
