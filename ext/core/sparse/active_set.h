/* Solves the dual of a quadratic programme with a few bound constraints. It finds the forces
 * (Lagrange multipliers) f >= 0 that minimise
 *
 *     f' G f / 2 + f' gaps
 *
 * where a constraint's gap is its slack, and the compliance G, positive definite, says how far a
 * unit force at one constraint opens the gap of another. Afterwards no gap is negative, and a
 * constraint with a force has a gap of zero. The method is the active set of Lawson and Hanson
 * (1974), warm-started from the last solution when constraints are added. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { OST_MAX_CONSTRAINTS = 768 };

/* An active set must start zeroed. The record is large, but only the rows in use are touched. */
typedef struct {
    int32_t count;
    int32_t tags[OST_MAX_CONSTRAINTS];  /* By constraint: the caller's label for it. */
    double gaps[OST_MAX_CONSTRAINTS];   /* By constraint: its gap when all forces are 0. */
    double forces[OST_MAX_CONSTRAINTS]; /* By constraint; 0 for a new one. */
    double compliance[OST_MAX_CONSTRAINTS][OST_MAX_CONSTRAINTS]; /* The lower triangle of G. */

    /* The active constraints, and the Cholesky factor of their block of G. The first `factored`
     * rows of the factor are up to date. */
    int32_t active[OST_MAX_CONSTRAINTS], active_count, factored;
    double factor[OST_MAX_CONSTRAINTS][OST_MAX_CONSTRAINTS];
} ost_active_set;

/* Finds forces that leave no gap below -`tolerance`, and then drops the inactive constraints. */
void ost_solve_active_set(ost_active_set *set, double tolerance);
