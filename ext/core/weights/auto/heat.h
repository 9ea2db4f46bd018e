/* Bone heat weighting (Baran and Popovic 2007). For each bone, the weights w solve
 *
 *     (L + 4 M H) w = 4 M H p
 *
 * with Laplacian L, node areas M, H = 1 / d^2 for the distance d to the node's owner, and p the
 * fraction of the node that the bone owns. The matrix is the same for every bone. */
#pragma once
#include "geom/rows.h"
#include "sparse/local_solve.h"
#include "sparse/symmetric.h"
#include "weights/auto/owners.h"

#define OST_HEAT_STRENGTH 4.0

/* Adds 4 M H to the Laplacian, which makes it positive definite, and lists the right-hand sides
 * with a column for each bone. */
OST_MUST_USE ost_status ost_add_heat(const ost_surface *surface, const double *areas,
                                     const ost_ownership *owners, ost_symmetric *laplacian,
                                     ost_entries *sources, ost_memory *memory);

/* Solves the heat equation for every bone. Faint weights fade to exactly zero, without a step.
 * Every node gets one influence or more, heaviest first, which sum to about 1.
 *   known   the weights of the fixed nodes, with a column for each bone */
OST_MUST_USE ost_status ost_diffuse_heat(const ost_panels *factor, const ost_entries *sources,
                                         const ost_entries *known, const ost_bones *bones,
                                         const ost_ownership *owners, ost_node_weights *weights,
                                         ost_progress *progress, ost_memory *memory);

/* Sorts each row and fades its faint weights to exactly zero. A node with an empty row goes wholly
 * to the bone that owns it. */
void ost_trim_weights(const ost_bones *bones, const ost_ownership *owners,
                      ost_node_weights *weights);
