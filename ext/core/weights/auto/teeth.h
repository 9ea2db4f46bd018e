/* Finds teeth. Teeth lie among the joints of lips, cheeks and tongue, but move with the jaw or the
 * skull alone. The weights of the gums around them show which of the two it is. */
#pragma once
#include "weights/auto/proposal.h"

/* Finds the small shells that are enclosed in a head with a jaw, and have no joint of their own.
 *
 * `joints` is by shell: its rigid joint, or -1. A shell of teeth with -1 gets the jaw or the skull,
 * unless it lies too evenly between them, as when both rows of teeth are one shell. A shell of
 * teeth that has the skull moves to the jaw if its gums are on the jaw. */
OST_MUST_USE ost_status ost_find_teeth(const ost_proposal *proposal,
                                       const ost_node_weights *weights, int32_t *joints,
                                       ost_memory *memory);
