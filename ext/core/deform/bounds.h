/* Holds a polyharmonic function between 0 and 1, at the least cost in energy.
 *
 * Where such a function lies flat on a bound, the bound pushes only along the rim of that place,
 * and a few dozen points stand in well for a rim. So this needs no second factorisation: it props
 * the function where it is farthest out, finds the forces from the props' Green's functions, and
 * looks again. The number of rounds hardly depends on the mesh's density. */
#pragma once
#include "geom/polyharmonic.h"

/* How far outside [0, 1] a value may stay. */
#define OST_BOUND_TOLERANCE 1e-4

/* `values` is by free member: the solution with no bounds, and afterwards with them. `settled`
 * says whether the rounds were enough. */
OST_MUST_USE ost_status ost_keep_in_bounds(const ost_polyharmonic *system, int most_rounds,
                                           double *values, bool *settled, ost_memory *memory);
