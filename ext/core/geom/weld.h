/* Finds the vertices that are one point of the surface. */
#pragma once
#include "geom/edges.h"

/* Follows mesh->weld_ids. Vertices coincide if they are within `tolerance`, which is positive.
 *   edges   of the mesh's triangles, to tell which are open
 *   twins   caller-owned, by vertex: the first vertex that it is one with, or itself */
OST_MUST_USE ost_status ost_find_twins(const ost_mesh *mesh, const ost_edges *edges,
                                       double tolerance, int32_t *twins, ost_memory *memory);
