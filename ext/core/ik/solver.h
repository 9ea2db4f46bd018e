/* Inverse kinematics on a tree of joints. docs/ik.md describes the solver's behaviour. */
#pragma once
#include "base/progress.h"
#include "ik/batch.h"

typedef struct {
    bool by_ccd;
    int32_t max_iterations; /* The limit for each descent. */
    int32_t restarts;
    double tolerance; /* A fraction of the length of each effector's chain. */
    double angle_tolerance;
} ost_ik_options;

/* Solves every problem or frame of the batch, with bit-identical results on any number of threads.
 * Allocates once for each thread. Poles need a rig with one effector. */
OST_MUST_USE ost_status ost_ik_solve(const ost_ik_rig *rig, const ost_ik_options *options,
                                     const ost_ik_batch *batch, ost_progress *progress,
                                     ost_memory *memory, ost_error *error);

/* Lets tests compare the Jacobian with finite differences. All problems must be the same. Problem c
 * gives column c of the Jacobian, and its pose is replaced by the pose after `step` along degree of
 * freedom c.
 *   jacobian   caller-owned, by problem, then six rows for each effector in depth-first order */
OST_MUST_USE ost_status ost_ik_probe(const ost_ik_rig *rig, const ost_ik_batch *batch, double step,
                                     double *jacobian, ost_memory *memory, ost_error *error);
