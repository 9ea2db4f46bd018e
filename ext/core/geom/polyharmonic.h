/* The smoothest values on a patch's free members, given those on the fixed ones:
 *
 *     (L (inverse(M) L)^(order - 1) + diag(springs)) x = loads
 *
 * with Laplacian L and areas M. Order 1 is a membrane, 2 a thin plate, and 3 keeps curvature
 * continuous. The matrix is factored once; solves only read it, from any number of threads. */
#pragma once
#include "base/progress.h"
#include "geom/patch.h"
#include "sparse/solve4.h"

enum { OST_HIGHEST_ORDER = 3 };

typedef struct {
    /* Set these, then factor. */
    const ost_patch *patch; /* Cut with `order` rings or more. */
    int order;
    const double *stiffness; /* By free member: its spring over its area. May be NULL. */

    ost_patch_metric metric;
    ost_quad_solver solver;
    int passes;     /* More than one where a solve needs its rounding errors corrected. */
    bool roughened; /* Thin or tiny triangles had to be rounded out by more than a hair. */
} ost_polyharmonic;

/* Each connected part of the free members needs a fixed neighbour or a spring. The factor is tried
 * on a known solution, and the call fails unless that comes out right. */
OST_MUST_USE ost_status ost_factor_polyharmonic(ost_polyharmonic *system, ost_progress *progress,
                                                ost_memory *memory, ost_error *error);

/* On a speck a spring would be lost in rounding beside the stiffness, so it has a floor. */
static inline double ost_spring(const ost_polyharmonic *system, int64_t m)
{
    if (!system->stiffness || system->stiffness[m] == 0)
        return 0;
    double area = system->metric.areas[m], least = 1e-9;
    for (int power = 1; power < system->order; power++)
        least /= area;
    return ost_max(system->stiffness[m] * area, least);
}

/* For one solve at a time. */
typedef struct {
    ost_quad *values; /* By member. Fill in the fixed ones; a solve writes the free ones. */
    ost_quad *bent[OST_HIGHEST_ORDER - 1], *step;
} ost_polyharmonic_space;

OST_MUST_USE ost_status ost_reserve_polyharmonic(const ost_polyharmonic *system,
                                                 ost_polyharmonic_space *space, ost_memory *memory);

/* `loads` is by free member, or NULL for none. */
void ost_solve_polyharmonic(const ost_polyharmonic *system, const ost_quad *loads,
                            const ost_polyharmonic_space *space);

/* The same, but from the free values that are there, for when those are nearly right. */
void ost_improve_polyharmonic(const ost_polyharmonic *system, const ost_quad *loads,
                              const ost_polyharmonic_space *space);

/* Solves on a field by node of the surface: reads its fixed values and writes its free ones. */
void ost_fill_polyharmonic(const ost_polyharmonic *system, const ost_quad *loads,
                           const ost_polyharmonic_space *space, ost_quad *field);
