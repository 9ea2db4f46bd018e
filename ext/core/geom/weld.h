/* Finds the vertices that are one point of the surface. */
#pragma once
#include "geom/edges.h"

/* Finds the vertices to weld, called twins, as mesh->weld_ids directs. Vertices coincide if they
 * are within `tolerance`, which is positive.
 *
 * By position, vertices are twins if they coincide on boundary edges, as along a seam. So are the
 * vertices of a connected component that lies vertex for vertex on one other, as the back of
 * two-sided cloth does. Lips, and shells that only touch, coincide in part and are left apart.
 *   edges    the edges of the mesh's triangles
 *   twins    caller-owned, by vertex: the first vertex that it is welded to, or itself
 *   copied   caller-owned and zeroed, by vertex:
 *            whether its faces only repeat another component's */
OST_MUST_USE ost_status ost_find_twins(const ost_mesh *mesh, const ost_edges *edges,
                                       double tolerance, int32_t *twins, bool *copied,
                                       ost_memory *memory);
