/* Chooses the Dirichlet constraints of bounded biharmonic weights: the nodes at which each joint's
 * weight is 1. A bone inside the mesh pins nodes of the surface around it,
 * so no tetrahedra are needed. */
#pragma once
#include "geom/skeleton.h"
#include "geom/surface.h"

enum { OST_UNPINNED = -1 };

/* `pinned_joint` is by node: a joint or OST_UNPINNED. Existing pins are kept. Each deforming joint
 * that has no pin is given some, if any node is left for it. */
OST_MUST_USE ost_status ost_pin_joints(const ost_surface *surface, const ost_skeleton *skeleton,
                                       int32_t *pinned_joint, ost_memory *memory);

/* The deforming joint whose bone is nearest to a point in the surface's frame. */
int32_t ost_nearest_joint(const ost_surface *surface, const ost_skeleton *skeleton, ost_vec3 point);
