/* Eyes, teeth, buttons and specks: small shells that should move with one bone, and not bend. */
#pragma once
#include "weights/heat.h"

/* Gives a small shell wholly to a joint that already has most of it.
 *   fixed         by node, or NULL; a shell with a fixed node is left to blend into that
 *   rigid_joint   caller-owned, by shell: that joint, or -1 */
OST_MUST_USE ost_status ost_bind_rigid_shells(const ost_surface *surface, const double *areas,
                                              const bool *fixed, int32_t joint_count,
                                              ost_node_weights *weights, int32_t *rigid_joint,
                                              ost_memory *memory);
