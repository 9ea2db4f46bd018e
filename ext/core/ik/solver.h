/* Inverse kinematics on a tree of joints. docs/ik.md describes how it behaves. */
#pragma once
#include "base/progress.h"
#include "ik/batch.h"

typedef struct {
    bool by_ccd;
    int32_t most_iterations; /* For one descent. */
    int32_t restarts;
    double tolerance; /* As a share of each effector's chain's length. */
    double angle_tolerance;
} ost_ik_options;

/* Allocates once for each thread, and gives the same bits on any number of them. A pole needs a
 * rig with one effector. */
OST_MUST_USE ost_status ost_ik_solve(const ost_ik_rig *rig, const ost_ik_options *options,
                                     const ost_ik_batch *batch, ost_progress *progress,
                                     ost_memory *memory, ost_error *error);

/* For tests. For each freedom of the first problem's start, how fast it shrinks the residual, and
 * the pose after a step along it, which replaces the start of the problem of that number.
 *   jacobian   caller-owned, by problem, then six rows for each effector in depth-first order */
OST_MUST_USE ost_status ost_ik_probe(const ost_ik_rig *rig, const ost_ik_batch *batch, double step,
                                     double *jacobian, ost_memory *memory, ost_error *error);
