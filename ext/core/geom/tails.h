/* Tails for skeletons that have only joints, as those from glTF do. */
#pragma once
#include "geom/skeleton.h"

/* Guesses a tail for each joint: the head of the child that best continues the direction from the
 * joint's parent, a deforming child if there is any. A joint with no child continues in that
 * direction for 0.7 of its distance from its parent. Coincident joints are passed over, and a joint
 * with no parent or child has its tail at its head.
 *   tails   caller-owned, by joint; skeleton->tails is checked but not used */
OST_MUST_USE ost_status ost_guess_tails(const ost_skeleton *skeleton, ost_vec3 *tails,
                                        ost_memory *memory, ost_error *error);
