/* Refines a proposal into the automatic weights: the model corrects it, and one step of diffusion
 * smooths the result. */
#pragma once
#include "nn/parameters.h"
#include "weights/auto/proposal.h"
#include "weights/sides.h"

/* Refines a proposal that has its ties. Also sets the ties' strengths, and the kind of each rigid
 * shell. Takes `progress` to 0.93.
 *   rigid_joints   is set to an array by shell: the joint that it is rigidly bound to, or -1 */
OST_MUST_USE ost_status ost_refine_weights(const ost_proposal *proposal,
                                           const ost_parameters *model, const ost_sides *sides,
                                           ost_node_weights *weights, int32_t **rigid_joints,
                                           ost_progress *progress, ost_memory *memory,
                                           ost_error *error);
