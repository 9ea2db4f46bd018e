/* The point of a surface that is nearest to a query point, in barycentric coordinates. */
#pragma once
#include "geom/bvh.h"
#include "geom/surface.h"

typedef struct {
    ost_triangle triangle;
    /* The weights of the triangle's corners: not negative, and summing to 1. */
    double barycentric[3];
    ost_vec3 offset; /* The vector from the surface to the query point. */
} ost_surface_point;

/* Returns the surface point nearest to `point`. `bvh` must have at least one triangle. */
ost_surface_point ost_nearest_surface_point(const ost_bvh *bvh, ost_vec3 point);

/* Converts `nearest`, which a query of `bvh` found for `point`, into a surface point. */
ost_surface_point ost_locate_on_triangle(const ost_bvh *bvh, ost_nearest nearest, ost_vec3 point);

/* Builds a hierarchy over the triangles of the chosen shells. Degenerate triangles are left out
 * unless there are no others. The hierarchy may end up with no triangle.
 *   chosen   by shell: whether to include it */
OST_MUST_USE ost_status ost_build_shell_bvh(const ost_surface *surface, const bool *chosen,
                                            ost_bvh *bvh, ost_memory *memory);
