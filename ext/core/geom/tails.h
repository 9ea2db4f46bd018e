/* Tails for skeletons that have only joints, as those from glTF do. */
#pragma once
#include "geom/skeleton.h"

/* A joint's tail is at the child that carries on straightest from its parent, a deforming one if
 * there is any. A joint with no child carries straight on for 0.7 of the way that it came. Joints
 * that lie on one another are passed over, and a joint all alone is its own tail.
 *   tails   caller-owned, by joint; skeleton->tails is checked but not used */
OST_MUST_USE ost_status ost_guess_tails(const ost_skeleton *skeleton, ost_vec3 *tails,
                                        ost_memory *memory, ost_error *error);
