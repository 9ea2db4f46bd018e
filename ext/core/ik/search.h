/* Solves one IK problem by descents, with perturbations and random restarts where a descent stops
 * in a local minimum. */
#pragma once
#include "ik/descent.h"
#include "ik/solver.h"

typedef struct {
    const ost_ik_options *options;
    const ost_ik_batch *batch;
    ost_ik_descent descent;
    /* By link: the start pose, the best pose so far, and the last frame's solution and start. */
    ost_ik_state *start, *best, *last, *last_start;
    double best_cost;
    uint64_t random;
} ost_ik_search;

/* Allocates the search's arrays, kept in `memory`. On failure `memory->failed` is set. */
void ost_ik_reserve_search(const ost_ik_chain *chain, const ost_ik_options *options,
                           const ost_ik_batch *batch, ost_ik_search *search, ost_memory *memory);

/* Loads the problem's goals and start pose. Returns whether the start pose is within the limits. */
bool ost_ik_load_problem(ost_ik_search *search, int64_t problem);

/* Descends from the current pose until convergence, with no restart, so the pose never jumps. */
void ost_ik_converge(ost_ik_search *search);

/* Descends from the start pose, and then from random poses until the goals are reached or the
 * restarts run out. */
void ost_ik_descend_with_restarts(ost_ik_search *search);

/* Swivels the chain's bend towards the problem's pole, by up to `max_angle` radians, as far as the
 * limits and the goal allow. Sets the problem's `singular` and `lagging`. */
void ost_ik_follow_pole(ost_ik_search *search, int64_t problem, double max_angle);

/* Writes the current pose's errors, and whether it reached the goals, into the batch. */
void ost_ik_report(const ost_ik_search *search, int64_t problem);

/* Solves the frames of a motion in order, each from the last frame's solution. */
OST_MUST_USE ost_status ost_ik_track(ost_ik_search *search, ost_progress *progress);

/* Solves one problem on its own, and writes its results. */
void ost_ik_solve_one(ost_ik_search *search, int64_t problem);
