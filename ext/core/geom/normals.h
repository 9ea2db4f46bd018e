/* Outward normals, whichever way the mesh's faces were wound. */
#pragma once
#include "geom/surface.h"

/* Computes outward normals by node. A component is the triangles that are connected across edges
 * with exactly two triangles, and each is oriented consistently. A closed component then faces away
 * from its volume; an open one has no volume, and faces away from `inside` on the whole.
 *   inside    by node: a point that the surface there should face away from;
 *             read only on open components. If it is NULL, they face away from one of their nodes.
 *   normals   caller-owned and zeroed, by node, or NULL; of length 1, or 0 where there is no area
 * Sets OST_FACE_FLIPPED on faces that are wound against their component, or into a closed one. */
OST_MUST_USE ost_status ost_outward_normals(ost_surface *surface, const ost_vec3 *inside,
                                            ost_vec3 *normals, ost_memory *memory);
