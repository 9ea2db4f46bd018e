/* Transfers weights from one mesh to another (after Abdrashitov et al. 2023): they are copied where
 * the source is near and faces the same way, and inpainted elsewhere. */
#pragma once
#include "base/progress.h"
#include "geom/influences.h"
#include "geom/mesh.h"

typedef struct {
    ost_mesh source, target;
    ost_weights weights; /* The source's weights. */
    /* The widest gap to copy across, in the meshes' units; negative for the default. */
    double max_distance;
    double max_angle, max_step;
    int32_t max_influences; /* The most joints on a vertex; 0 for no limit. */
} ost_transfer_problem;

typedef struct {
    ost_weights weights;
    bool *matched; /* By vertex of the target: it has a close match on the source. */
    double least_gap;
} ost_transfer_solution;

/* Checks the problem and solves it. The solution's arrays belong to `memory`. */
OST_MUST_USE ost_status ost_transfer_weights(const ost_transfer_problem *problem,
                                             ost_transfer_solution *solution,
                                             ost_progress *progress, ost_memory *memory,
                                             ost_error *error);
