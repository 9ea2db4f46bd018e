/* Minimises a polyharmonic energy with every value between 0 and 1, by constraint generation on the
 * dual problem.
 *
 * Where the solution lies flat on a bound, the Lagrange multipliers are zero except along the rim
 * of that region, and a few dozen point constraints approximate a rim well. So no second
 * factorisation is needed. Each round constrains the members that are farthest out of bounds, finds
 * the multipliers from those members' Green's functions, and updates the values. The number of
 * rounds hardly depends on the mesh's density. */
#pragma once
#include "geom/polyharmonic.h"

/* How far outside [0, 1] a value may stay. */
#define OST_BOUND_TOLERANCE 1e-4

/* `values` is by free member: the unconstrained solution on entry, and the bounded solution on
 * return. `converged` says whether every value came within the tolerance. */
OST_MUST_USE ost_status ost_keep_in_bounds(const ost_polyharmonic *system, int max_rounds,
                                           double *values, bool *converged, ost_memory *memory);
