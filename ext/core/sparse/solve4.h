/* Solves A X = B for four columns, with the branches of the elimination tree on separate threads.
 * Parts of the factor that only zeros would pass through are not read. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/vec4.h"
#include "sparse/supernodal.h"

/* A subtree: supernodes `first` to `root`. On the way up it adds to rows above it, as other
 * branches do; so it has spare rows of its own for those, from `first_spare` on. */
typedef struct {
    int32_t first, root, first_spare;
} ost_branch;

/* Only read once it is made, so any number of threads may solve with it. */
typedef struct {
    ost_supernodal factor;
    int32_t *place;        /* Row of A to row of L. */
    int32_t **upward_rows; /* By supernode: its rows, with its branch's spare ones put in. */
    ost_branch *branches;  /* Rising. The supernodes in none of them are the trunk. */
    int32_t branch_count;
    int32_t length; /* Of a solution: the rows of L, and then the spare ones. */
} ost_quad_solver;

/* Set `factor` first. Its supernodes are in postorder. */
OST_MUST_USE ost_status ost_prepare_quad_solver(ost_quad_solver *solver, ost_memory *memory);

/* `x` is `length` long, with row r of B, and afterwards of X, at place[r]. */
void ost_solve_quads(const ost_quad_solver *solver, ost_quad *x);

typedef struct {
    void (*forward)(ost_supernode block, ost_quad *x);
    void (*backward)(ost_supernode block, ost_quad *x);
} ost_quad_substitution;

#if OST_X86
extern const ost_quad_substitution ost_quad_substitution_avx2;
#endif
