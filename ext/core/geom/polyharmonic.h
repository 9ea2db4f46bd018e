/* Polyharmonic interpolation: the smoothest values on a patch's free members, given the fixed ones.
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
    /* The caller sets these three fields, and then calls ost_factor_polyharmonic. */
    const ost_patch *patch; /* The patch must have `order` rings or more. */
    int order;
    const double *stiffness; /* By free member: its spring constant per area. May be NULL. */

    ost_patch_metric metric;
    ost_solver4 solver;
    int passes; /* The passes of a solve; any after the first are iterative refinement. */
    /* Whether thin or tiny triangles needed more than the least mollification. */
    bool roughened;
} ost_polyharmonic;

/* Assembles and factors the system. Each connected part of the free members needs a fixed neighbour
 * or a spring. The factor is tried on a known solution, and the call fails unless that solution
 * comes out right. */
OST_MUST_USE ost_status ost_factor_polyharmonic(ost_polyharmonic *system, ost_progress *progress,
                                                ost_memory *memory, ost_error *error);

/* Returns the spring constant of member `m`. On a tiny area the spring would be lost in rounding
 * beside the Laplacian's terms, so the constant has a floor. */
static inline double ost_spring(const ost_polyharmonic *system, int64_t m)
{
    if (!system->stiffness || system->stiffness[m] == 0)
        return 0;
    double area = system->metric.areas[m], minimum = 1e-9;
    for (int power = 1; power < system->order; power++)
        minimum /= area;
    return ost_max(system->stiffness[m] * area, minimum);
}

/* The workspace of one solve at a time. */
typedef struct {
    /* By member: the caller sets the fixed values, and a solve writes the free ones. */
    ost_vec4 *values;
    ost_vec4 *laplacians[OST_HIGHEST_ORDER - 1], *step;
} ost_polyharmonic_space;

/* Allocates a zeroed workspace for a factored system. Its arrays are temporaries of `memory`. */
OST_MUST_USE ost_status ost_reserve_polyharmonic(const ost_polyharmonic *system,
                                                 ost_polyharmonic_space *workspace,
                                                 ost_memory *memory);

/* Solves for the free values in `workspace`. `loads` is by free member, or NULL for none. */
void ost_solve_polyharmonic(const ost_polyharmonic *system, const ost_vec4 *loads,
                            const ost_polyharmonic_space *workspace);

/* Solves as ost_solve_polyharmonic does, but starts from the free values in `workspace`, for when
 * they are nearly right. */
void ost_improve_polyharmonic(const ost_polyharmonic *system, const ost_vec4 *loads,
                              const ost_polyharmonic_space *workspace);

/* Solves on a field by node of the surface: reads its fixed values and writes its free ones. */
void ost_fill_polyharmonic(const ost_polyharmonic *system, const ost_vec4 *loads,
                           const ost_polyharmonic_space *workspace, ost_vec4 *field);
