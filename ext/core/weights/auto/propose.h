/* Runs heat diffusion on a surface and its bones, to make a proposal. */
#pragma once
#include "weights/auto/existing.h"
#include "weights/auto/proposal.h"

/* Fills in a proposal, apart from its ties. The caller has set its skeleton, roles, surface, bones,
 * bars, kinds and `chosen`, and the surface has a node or more. The proposal's `plan` is among the
 * temporaries of its `plan_memory`. Takes `progress` to 0.6.
 *   kept      the existing rows to keep, or NULL
 *   outside   gets the distance that ost_measure_outside finds */
OST_MUST_USE ost_status ost_propose_weights(ost_proposal *proposal, const ost_constraints *kept,
                                            double *outside, ost_progress *progress,
                                            ost_memory *memory, ost_error *error);

/* Finds the proposal's ties. An eyeball has none, since it slides under its lids. */
OST_MUST_USE ost_status ost_propose_ties(ost_proposal *proposal, ost_progress *progress,
                                         ost_memory *memory);
