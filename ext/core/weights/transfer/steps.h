/* Bounds the step of a weight along each edge of loose cloth, so that a skirt does not split
 * between the legs. The weights move no more than the bound needs. Smoothing them instead would
 * also take the cloth in front of each thigh off that thigh, which would then come through. */
#pragma once
#include "base/progress.h"
#include "geom/rows.h"
#include "geom/surface.h"

typedef struct {
    const ost_surface *surface;
    const bool *loose; /* By shell: it is loose cloth. Other shells are left alone. */
    double scale;      /* The scale from the surface's frame to the source's. */
    double max_step;
    int32_t max_influences;
} ost_step_limit;

/* Bounds the steps. `rows` must be sorted and within the limit of influences, and stay so. Sets
 * `*changed` to whether any edge was too steep. */
OST_MUST_USE ost_status ost_limit_steps(const ost_step_limit *limit, ost_node_weights *rows,
                                        bool *changed, ost_progress *progress, ost_memory *memory);
