/* From a proposal to the automatic weights: the model corrects it, and diffusion finishes. */
#pragma once
#include "nn/parameters.h"
#include "weights/auto/proposal.h"
#include "weights/sides.h"

/* The proposal has its ties, and gets their holds and its rigid kinds. Takes `progress` to 0.93.
 *   rigid_joints   as ost_choose_rigid_shells sets them */
OST_MUST_USE ost_status ost_refine_weights(const ost_proposal *proposal,
                                           const ost_parameters *model, const ost_sides *sides,
                                           ost_node_weights *weights, int32_t **rigid_joints,
                                           ost_progress *progress, ost_memory *memory,
                                           ost_error *error);
