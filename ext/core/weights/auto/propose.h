/* Runs heat diffusion on a surface and its bones, to make a proposal. */
#pragma once
#include "weights/auto/existing.h"
#include "weights/auto/proposal.h"

/* Fills in a proposal. The caller has set its skeleton, roles, surface, bones,
 * bars, kinds, `chosen` and `has_ties`, and the surface has a node or more. The proposal's `plan`
 * is among the temporaries of its `plan_memory`. Takes `progress` to 0.64. kept      the existing
 * rows to keep, or NULL outside   gets the distance that ost_measure_outside finds */
OST_MUST_USE ost_status ost_propose_weights(ost_proposal *proposal, const ost_constraints *kept,
                                            double *outside, ost_progress *progress,
                                            ost_memory *memory, ost_error *error);
