/* Teeth. They lie among the joints of lips, cheeks and tongue, but move with the jaw or the skull
 * alone. Which of the two it is shows in the weights of the gums around them. */
#pragma once
#include "weights/auto/proposal.h"

/* Finds the small shells that are enclosed in a head with a jaw, and have no joint of their own.
 *
 * `joints` is by shell. Each such shell that has -1 gets the jaw's joint or the skull's, unless it
 * is too evenly between them, as both rows of teeth in one shell are. One that has the skull's goes
 * to the jaw if its gums do. */
OST_MUST_USE ost_status ost_find_teeth(const ost_proposal *proposal,
                                       const ost_node_weights *weights, int32_t *joints,
                                       ost_memory *memory);
