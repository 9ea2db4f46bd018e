/* Solves A X = B for four right-hand sides, with the branches of the elimination tree on separate
 * threads. Parts of the factor that only zeros would pass through are not read. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/vec4.h"
#include "sparse/supernodal.h"

/* A branch is the subtree of supernodes `first` to `root`. Forward substitution adds to rows above
 * the branch, which other branches add to as well. So each branch sums into spare rows of its own,
 * from `first_spare` on. */
typedef struct {
    int32_t first, root, first_spare;
} ost_branch;

/* Solves only read a prepared solver, so any number of threads may share one. */
typedef struct {
    ost_supernodal factor;
    bool single;    /* Whether the factor has `singles`. */
    int32_t *place; /* By row of A: its row in L. */
    /* By supernode: its rows, with spare rows in place of those above its branch. */
    int32_t **forward_rows;
    /* The branches, in rising order. The supernodes that are in no branch are the trunk. */
    ost_branch *branches;
    int32_t branch_count;
    int32_t length; /* The length of a solution: the rows of L, and then the spare rows. */
} ost_solver4;

/* Splits the elimination tree into branches. The caller sets `factor` and `single` first, with the
 * supernodes in postorder. */
OST_MUST_USE ost_status ost_prepare_solver4(ost_solver4 *solver, ost_memory *memory);

/* Solves in place. `x` has solver->length rows, with row r of B,
 * and afterwards of X, at solver->place[r]. */
void ost_solve4(const ost_solver4 *solver, ost_vec4 *x);

typedef struct {
    void (*forward)(ost_supernode block, bool single, ost_vec4 *x);
    void (*backward)(ost_supernode block, bool single, ost_vec4 *x);
} ost_solve4_kernels;

#if OST_X86
extern const ost_solve4_kernels ost_solve4_kernels_avx2;
#endif
