/* Heat diffusion, from a surface and its bones to a proposal. */
#pragma once
#include "weights/auto/existing.h"
#include "weights/auto/proposal.h"

/* Fills in the rest of a proposal that has its skeleton, roles, surface, bones, bars, kinds and
 * `chosen`, apart from its ties. The surface has a node or more. Takes `progress` to 0.6.
 *   kept      the rows to hold as they are, or NULL
 *   outside   see outside.h */
OST_MUST_USE ost_status ost_propose_weights(ost_proposal *proposal, const ost_constraints *kept,
                                            double *outside, ost_progress *progress,
                                            ost_memory *memory, ost_error *error);

/* Finds the proposal's ties. An eyeball has none, since it slides under its lids. */
OST_MUST_USE ost_status ost_propose_ties(ost_proposal *proposal, ost_progress *progress,
                                         ost_memory *memory);
