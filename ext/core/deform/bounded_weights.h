/* Bounded biharmonic weights (Jacobson et al. 2011), solved on the surface itself. */
#pragma once
#include "base/progress.h"
#include "geom/influences.h"
#include "geom/mesh.h"
#include "geom/skeleton.h"

typedef struct {
    ost_mesh mesh;
    ost_skeleton skeleton;
    const int32_t *holders; /* By vertex: the joint that it is pinned to, or -1. */
    int32_t max_influences; /* 0 for no limit. */
    int most_rounds;
} ost_bounded_problem;

typedef struct {
    ost_weights weights; /* Every row sums to 1. */
    uint8_t *rides;      /* By vertex: its ost_ride. */
    bool *unsettled;     /* By joint: its weights were still out of bounds, and were cut off. */
    bool roughened;
} ost_bounded_solution;

/* Checks the problem and solves it. The solution's arrays belong to `memory`. */
OST_MUST_USE ost_status ost_bounded_weights(const ost_bounded_problem *problem,
                                            ost_bounded_solution *solution, ost_progress *progress,
                                            ost_memory *memory, ost_error *error);
