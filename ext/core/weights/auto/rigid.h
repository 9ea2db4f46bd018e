/* Shells that keep their shape, because they are wholly on one joint: teeth, plates, props. */
#pragma once
#include "weights/auto/proposal.h"

/* Chooses the rigid shells and their joints, and sets their kind. Rigid shells are eyeballs, teeth,
 * the shells that the caller set to rigid, and those that are nearly all on one joint already. A
 * shell with fixed nodes is rigid only if it is an eyeball.
 *
 * `probabilities` is by node: how likely its shell is to be rigid, which lowers the fraction of the
 * weight that one joint needs. NULL stands for 1 on small shells and 0 on the others. `*joints` is
 * set to an array by shell, with -1 for a shell that is not rigid. */
OST_MUST_USE ost_status ost_choose_rigid_shells(const ost_proposal *proposal,
                                                const ost_node_weights *weights,
                                                const float *probabilities, int32_t **joints,
                                                ost_memory *memory);

void ost_bind_rigid_shells(const ost_surface *surface, const int32_t *joints,
                           const ost_node_weights *weights);

/* Weakens the ties by which a large rigid part would drag a body that it only grazes, as long hair
 * on the head would drag the shoulders. `joints` is by shell: its rigid joint, or -1. */
void ost_weaken_grazing_ties(const ost_proposal *proposal, const ost_node_weights *weights,
                             const int32_t *joints);
