/* Solving one problem: descents, and what is done when one stops short. */
#pragma once
#include "ik/descent.h"
#include "ik/solver.h"

typedef struct {
    const ost_ik_options *options;
    const ost_ik_batch *batch;
    ost_ik_descent descent;
    ost_ik_state *start, *best, *last, *last_start; /* By link. */
    double best_cost;
    uint64_t random;
} ost_ik_search;

/* On failure `memory->failed` is set. */
void ost_ik_reserve_search(const ost_ik_chain *chain, const ost_ik_options *options,
                           const ost_ik_batch *batch, ost_ik_search *search, ost_memory *memory);

/* Takes on the problem's goals and its start. Returns whether that is within the limits. */
bool ost_ik_pose_problem(ost_ik_search *search, int64_t problem);

/* Descends to the end from the pose in hand, and never jumps. */
void ost_ik_settle(ost_ik_search *search);

/* Descends from the start, and then from other poses until the goals are reached. */
void ost_ik_explore(ost_ik_search *search);

/* Swings the bend of the chain towards the problem's pole, by `most` radians at most, as far as the
 * limits and the goal allow. Marks the problem singular or lagging. */
void ost_ik_follow_pole(ost_ik_search *search, int64_t problem, double most);

/* Writes the errors of the pose in hand. */
void ost_ik_report(const ost_ik_search *search, int64_t problem);

/* Solves the frames in order, each from the one before. */
OST_MUST_USE ost_status ost_ik_track(ost_ik_search *search, ost_progress *progress);

/* Solves one problem on its own, and writes its results. */
void ost_ik_solve_one(ost_ik_search *search, int64_t problem);
