/* Shells that keep their shape, because they are wholly on one joint: teeth, plates, props. */
#pragma once
#include "weights/auto/proposal.h"

/* Chooses the rigid shells and their joints, and makes that their kind. Those are eyeballs, teeth,
 * the shells that the caller said are rigid, and those that are nearly all on one joint already.
 * Of the shells with fixed nodes, only an eyeball is.
 *
 * `beliefs` is by node: how likely its shell is to be rigid, which lowers the share that one joint
 * needs. With NULL, small shells are taken to be. `*joints` is set to an array by shell, with -1
 * for those that are not rigid. */
OST_MUST_USE ost_status ost_choose_rigid_shells(const ost_proposal *proposal,
                                                const ost_node_weights *weights,
                                                const float *beliefs, int32_t **joints,
                                                ost_memory *memory);

void ost_bind_rigid_shells(const ost_surface *surface, const int32_t *joints,
                           const ost_node_weights *weights);

/* Weakens the ties by which a large rigid part would drag the body that it only brushes, as long
 * hair on the head would drag the shoulders. `joints` is by shell, or -1. */
void ost_release_brushing_ties(const ost_proposal *proposal, const ost_node_weights *weights,
                               const int32_t *joints);
