/* One implicit step of diffusion, which smooths weights and keeps touching surfaces together:
 *
 *     (M + r^2 L + T) w = M p
 *
 * for the given weights p, with node areas M, Laplacian L, a radius r and the ties' springs T. */
#pragma once
#include "geom/rows.h"
#include "sparse/subdomains.h"
#include "weights/ties.h"

typedef struct {
    /* The caller sets these five fields before ost_plan_diffusion_step. */
    const ost_surface *surface;
    /* The Laplacian of geom/laplacian.h. Its diagonal is not read. */
    const ost_symmetric *laplacian;
    const double *areas;
    const ost_ties *ties;
    /* An ordering of the Laplacian, or NULL. It is replaced if ties add entries. */
    ost_subdomains *plan;

    /* The caller sets these four fields, and the ties' strengths, before ost_run_diffusion_step. */
    const float *radii; /* By node: the radius r. */
    /* By node, or NULL: it affects other nodes, while its own row barely changes. */
    const bool *pinned;
    /* By node, or NULL: its whole shell follows its ties, and barely affects what it is tied to. */
    const bool *light;
    /* By node, or NULL: a value from 0 to 1, which is smoothed along with the weights. */
    float *field;

    ost_symmetric matrix;
    int32_t *entries; /* By tie: its spring's entry in the matrix, or -1. */
} ost_diffusion_step;

/* Orders the matrix. This reads no strength, radius or weight, so it may run in parallel with the
 * work that finds them. The step's new `plan` is among the temporaries of `memory`. */
OST_MUST_USE ost_status ost_plan_diffusion_step(ost_diffusion_step *step, ost_memory *memory,
                                                ost_error *error);

/* Runs a planned step, which may be done only once. Replaces the rows of `weights`, each of which
 * must sum to about 1. The new rows are not sorted, and have no weight under a thousandth.
 *   plan_memory   the memory that the step was planned with, which gets the factor */
OST_MUST_USE ost_status ost_run_diffusion_step(const ost_diffusion_step *step,
                                               ost_node_weights *weights, ost_progress *progress,
                                               ost_memory *plan_memory, ost_memory *memory,
                                               ost_error *error);
