/* The cotangent Laplacian and the lumped mass of a surface. */
#pragma once
#include "geom/surface.h"
#include "sparse/symmetric.h"

/* The margin by which a triangle's two shorter sides together must exceed its longest: the greater
 * of a fraction of its perimeter and a fixed length. */
typedef struct {
    double fraction;
    double length;
} ost_mollification;

/* Writes the cotangent of the angle opposite each side of a triangle,
 * and adds to its corners' areas.
 *
 * A triangle with less than the margin has all its sides lengthened equally, which is intrinsic
 * mollification (Sharp and Crane 2020). The areas are mixed Voronoi areas (Meyer et al. 2003),
 * which do not depend on the diagonal that a rectangle was cut along. */
void ost_measure_triangle(const ost_vec3 *points, ost_triangle triangle, ost_mollification margin,
                          double cotangents[3], double *areas);

/* Allocates the Laplacian's pattern, with a row and a column for each node, and an entry for each
 * edge. The values are zero. */
OST_MUST_USE ost_status ost_laplacian_pattern(const ost_surface *surface, ost_symmetric *matrix,
                                              ost_memory *memory);

/* Fills in the Laplacian's values: positive semi-definite, with rows that sum to zero.
 *
 * An edge whose weight would be negative gets a small positive one, so that what diffuses over the
 * surface never overshoots.
 *   areas   caller-owned and zeroed, by node */
OST_MUST_USE ost_status ost_laplacian_values(const ost_surface *surface, ost_symmetric *matrix,
                                             double *areas, ost_memory *memory);
