/* Weights for the shells that are not skin, taken from the shells that they are attached to. */
#pragma once
#include "weights/auto/proposal.h"

/* Garments follow the skin, and the other parts follow both.
 *   fixed   by node, or NULL: these keep their rows */
OST_MUST_USE ost_status ost_weight_attached_shells(const ost_proposal *proposal, const bool *fixed,
                                                   ost_node_weights *weights,
                                                   ost_progress *progress, ost_memory *memory,
                                                   ost_error *error);

/* Only the shells that the caller said follow or hang do so, from all the others. */
OST_MUST_USE ost_status ost_weight_chosen_shells(const ost_proposal *proposal,
                                                 ost_node_weights *weights, ost_progress *progress,
                                                 ost_memory *memory, ost_error *error);
