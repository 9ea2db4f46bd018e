/* The cotangent Laplacian and the lumped mass of a surface. */
#pragma once
#include "geom/surface.h"
#include "sparse/symmetric.h"

/* By how much a triangle's two shorter sides must exceed its longest: the greater of these. */
typedef struct {
    double share; /* Of its perimeter. */
    double length;
} ost_slack;

/* Writes the cotangent of the angle opposite each side, and adds to the corners' areas.
 *
 * A triangle with too little slack has all its sides lengthened by a hair (Sharp and Crane 2020).
 * The areas are mixed Voronoi areas (Meyer et al. 2003), which do not depend on the diagonal that
 * a rectangle was cut along. */
void ost_measure_triangle(const ost_vec3 *points, ost_triangle triangle, ost_slack least,
                          double cotangents[3], double *areas);

/* A row and a column for each node, and an entry for each edge. The values are zero. */
OST_MUST_USE ost_status ost_laplacian_pattern(const ost_surface *surface, ost_symmetric *matrix,
                                              ost_memory *memory);

/* Fills in the values: positive semi-definite, with rows that sum to zero.
 *
 * An edge whose weight would be negative gets a small positive one, so that what diffuses over the
 * surface never overshoots.
 *   areas   caller-owned and zeroed, by node */
OST_MUST_USE ost_status ost_laplacian_values(const ost_surface *surface, ost_symmetric *matrix,
                                             double *areas, ost_memory *memory);
