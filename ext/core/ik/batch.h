/* The arrays of one call of any solver: many problems, or the frames of one motion. */
#pragma once
#include "ik/chain.h"

/* All are by problem, and those for effectors then by effector. */
typedef struct {
    bool is_motion;
    const ost_vec3 *positions; /* May be NULL, as may the next two. */
    const ost_quat *orientations;
    const ost_vec3 *poles; /* One for a problem. */

    ost_poses poses; /* The start of each problem, which is replaced by its solution. */
    uint8_t *reached, *singular, *lagging;
    int32_t *iterations;
    double *errors, *angle_errors;
} ost_ik_batch;

/* Checks the batch, and builds the chain. */
OST_MUST_USE ost_status ost_ik_begin(const ost_ik_rig *rig, const ost_ik_batch *batch,
                                     ost_ik_chain *chain, ost_memory *memory, ost_error *error);
