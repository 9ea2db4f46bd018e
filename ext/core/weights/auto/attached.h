/* Weights for the shells that are not skin, taken from the shells that they are attached to. */
#pragma once
#include "weights/auto/proposal.h"

/* Weights every shell that is not skin: garments follow the skin, and all other parts follow the
 * skin and the garments.
 *   fixed   by node, or NULL: the nodes that keep their rows */
OST_MUST_USE ost_status ost_weight_attached_shells(const ost_proposal *proposal, const bool *fixed,
                                                   ost_node_weights *weights,
                                                   ost_progress *progress, ost_memory *memory,
                                                   ost_error *error);

/* Weights only the shells that the caller set to follow or to hang, from the skin and the shells
 * that wrap a bone. */
OST_MUST_USE ost_status ost_weight_chosen_shells(const ost_proposal *proposal,
                                                 ost_node_weights *weights, ost_progress *progress,
                                                 ost_memory *memory, ost_error *error);
