/* The point of a surface that is nearest to a query point, in barycentric coordinates. */
#pragma once
#include "geom/bvh.h"
#include "geom/surface.h"

typedef struct {
    ost_triangle triangle;
    double barycentric[3]; /* Of its corners: not negative, and summing to 1. */
    ost_vec3 offset;       /* From the surface to the query point. */
} ost_surface_point;

/* `bvh` must have at least one triangle. */
ost_surface_point ost_nearest_surface_point(const ost_bvh *bvh, ost_vec3 point);

/* The same, for a place on one of its triangles that is already known. */
ost_surface_point ost_locate_on_triangle(const ost_bvh *bvh, ost_nearest nearest, ost_vec3 point);

/* A hierarchy over some of the shells, without their degenerate triangles if they have others. It
 * may end up with none.
 *   chosen   by shell */
OST_MUST_USE ost_status ost_build_shell_bvh(const ost_surface *surface, const bool *chosen,
                                            ost_bvh *bvh, ost_memory *memory);
