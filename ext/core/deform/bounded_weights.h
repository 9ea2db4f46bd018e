/* Bounded biharmonic weights (Jacobson et al. 2011), solved on the surface itself. */
#pragma once
#include "base/progress.h"
#include "geom/influences.h"
#include "geom/mesh.h"
#include "geom/skeleton.h"

typedef struct {
    ost_mesh mesh;
    ost_skeleton skeleton;
    const int32_t *pinned_joints; /* By vertex: the joint that it is pinned to, or -1. */
    int32_t max_influences;       /* 0 for no limit. */
    int max_rounds;
} ost_bounded_problem;

typedef struct {
    ost_weights weights; /* Every row sums to 1. */
    uint8_t *roles;      /* By vertex: the ost_slot_role of its slot. */
    /* By joint: its weights did not converge, and were clamped to [0, 1]. */
    bool *unconverged;
    bool roughened; /* Thin or tiny triangles were taken as larger, to keep the solve accurate. */
} ost_bounded_solution;

/* Checks the problem and solves it. The solution's arrays belong to `memory`. */
OST_MUST_USE ost_status ost_bounded_weights(const ost_bounded_problem *problem,
                                            ost_bounded_solution *solution, ost_progress *progress,
                                            ost_memory *memory, ost_error *error);
