/* Which nodes each point or bone holds, where its bounded biharmonic weight is 1. Bones lie inside
 * a surface, not on it, so no tetrahedra are needed to reach them. */
#pragma once
#include "geom/skeleton.h"
#include "geom/surface.h"

enum { OST_UNPINNED = -1 };

/* `holder` is by node: a joint or OST_UNPINNED. Those given are kept, and each deforming joint that
 * has none gets its own, if any node is left for it. */
OST_MUST_USE ost_status ost_pin_joints(const ost_surface *surface, const ost_skeleton *skeleton,
                                       int32_t *holder, ost_memory *memory);

/* The deforming joint whose bone is nearest to a point in the surface's frame. */
int32_t ost_nearest_joint(const ost_surface *surface, const ost_skeleton *skeleton, ost_vec3 point);
