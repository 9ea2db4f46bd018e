/* The cotangent Laplacian and the lumped mass of a surface. */
#pragma once
#include "geom/surface.h"
#include "sparse/symmetric.h"

/* A row and a column for each node, and an entry for each edge. The values are zero. */
OST_MUST_USE ost_status ost_laplacian_pattern(const ost_surface *surface, ost_symmetric *matrix,
                                              ost_memory *memory);

/* Fills in the values: positive semi-definite, with rows that sum to zero.
 *
 * A degenerate triangle has all its sides lengthened by a hair (Sharp and Crane 2020). An edge
 * whose weight would be negative gets a small positive one, so that what diffuses over the
 * surface never overshoots.
 *   areas   caller-owned and zeroed, by node: mixed Voronoi areas (Meyer et al. 2003), which do
 *           not depend on the diagonal that a rectangle was cut along */
OST_MUST_USE ost_status ost_laplacian_values(const ost_surface *surface, ost_symmetric *matrix,
                                             double *areas, ost_memory *memory);
