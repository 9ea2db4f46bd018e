/* Carries weights from a coarse surface to the dense one that it stands for.
 *
 * Each coarse node gets the gradients of its weights, by least squares over its neighbours. A dense
 * node blends the nearby seeds with a smooth kernel. Each seed extrapolates along its gradient only
 * from halfway between itself and the blend's centre, which is exact for linear functions and
 * nearly so for quadratic ones. So the coarse triangles leave no facets in a bent limb. */
#pragma once
#include "geom/coarse.h"
#include "geom/rows.h"

/* The rows of `given` must sum to about 1. So do those of `weights`, which are sorted. */
OST_MUST_USE ost_status ost_prolong_weights(const ost_surface *dense, const ost_coarse *coarse,
                                            const ost_node_weights *given,
                                            ost_node_weights *weights, ost_memory *memory);
