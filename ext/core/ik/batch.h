/* The arrays of one call of any solver: many problems, or the frames of one motion. */
#pragma once
#include "ik/chain.h"

/* Every array is by problem. `positions`, `orientations` and the errors are then by effector. Goals
 * and poles are in model space. */
typedef struct {
    bool is_motion;
    const ost_vec3 *positions; /* `positions`, `orientations` and `poles` may each be NULL. */
    const ost_quat *orientations;
    const ost_vec3 *poles;

    ost_poses poses; /* Each problem's start pose, which its solution replaces. */
    uint8_t *reached, *singular, *lagging;
    int32_t *iterations;
    double *errors, *angle_errors;
} ost_ik_batch;

/* Checks the batch, and builds the chain, whose arrays are kept in `memory`. */
OST_MUST_USE ost_status ost_ik_begin(const ost_ik_rig *rig, const ost_ik_batch *batch,
                                     ost_ik_chain *chain, ost_memory *memory, ost_error *error);
