/* One step of diffusion, which smooths weights and keeps what touches together:
 *
 *     (M + r^2 L + T) w = M p
 *
 * for the given weights p, with node areas M, Laplacian L, a radius r and the ties' springs T. */
#pragma once
#include "geom/rows.h"
#include "sparse/pieces.h"
#include "weights/ties.h"

typedef struct {
    /* Set these, then plan. */
    const ost_surface *surface;
    const ost_symmetric *laplacian; /* From geom/laplacian.h. Its diagonal is not read. */
    const double *areas;
    const ost_ties *ties;
    ost_pieces *pieces; /* A plan of the Laplacian, or NULL. It is replaced if ties add entries. */

    /* Set these, and the ties' holds, before finishing. */
    const float *radii; /* By node. */
    const bool *pinned; /* By node, or NULL. These pull on others, and all but keep their rows. */
    const bool
        *light;   /* By node, or NULL: whole shells, which follow their ties and barely pull. */
    float *field; /* By node, or NULL: values from 0 to 1, which are smoothed along with them. */

    ost_symmetric matrix;
    int32_t *entries; /* By tie: its spring's entry in the matrix, or -1. */
} ost_finish;

/* Orders the matrix. It reads no hold, radius or weight, so it may run beside the work that finds
 * those. The plan is among the temporaries of `memory`. */
OST_MUST_USE ost_status ost_plan_finish(ost_finish *finish, ost_memory *memory, ost_error *error);

/* Call once. Replaces the rows of `weights`, each of which must sum to about 1. The new rows are
 * not sorted, and have no weight under a thousandth.
 *   plan_memory   the memory of the plan, which gets the factor */
OST_MUST_USE ost_status ost_finish_weights(const ost_finish *finish, ost_node_weights *weights,
                                           ost_progress *progress, ost_memory *plan_memory,
                                           ost_memory *memory, ost_error *error);
