/* Automatic skin weights for any mesh. docs/weights.md describes the method. */
#pragma once
#include "base/progress.h"
#include "weights/existing.h"

typedef struct {
    ost_mesh mesh;
    ost_skeleton skeleton;
    int32_t max_influences; /* 0 for no limit. */
    ost_curves curves;
    ost_existing existing;
} ost_weights_problem;

typedef struct {
    /* With nothing existing, it is `max_influences` wide, every row sums to 1, and welded vertices
     * have the same bits. */
    ost_weights weights;
    uint8_t *vertex_faults, *face_faults;
    int32_t *shell; /* By vertex; -1 if it is loose. */
    int32_t shell_count;
    int32_t *rigid_joint;    /* By shell: the one joint that it was given to, or -1. */
    double outside_distance; /* In the mesh's units; 0 unless the skeleton is outside the mesh. */
} ost_weights_solution;

/* Checks the problem and solves it. The solution's arrays belong to `memory`. Reentrant. */
OST_MUST_USE ost_status ost_auto_weights(const ost_weights_problem *problem,
                                         ost_weights_solution *solution, ost_progress *progress,
                                         ost_memory *memory, ost_error *error);
