/* Spreads weights over a patch, by solving one polyharmonic system for each joint
 * that has weight there. */
#pragma once
#include "geom/polyharmonic.h"
#include "geom/rows.h"

/* Values smaller than this are left out of a solution. */
#define OST_SPREAD_FLOOR 5e-4

/* Solves a factored system for each joint. `given` has a row for each member of the patch, and a
 * column for each joint. An entry is the value of a fixed member, or the spring target of a free
 * one, and may be negative.
 *   solution   gets the entries for the free members */
OST_MUST_USE ost_status ost_spread(const ost_polyharmonic *system, const ost_entries *given,
                                   int32_t joint_count, ost_entries *solution,
                                   ost_progress *progress, ost_memory *memory);

/* Spreads weights in one call. Factors `system`, takes the fixed members' values from `weights`,
 * and replaces the free members' rows there. The new rows are sorted and positive,
 * and may be empty.
 *   targets   the springs' targets, by free member and joint; may be NULL */
OST_MUST_USE ost_status ost_spread_weights(ost_polyharmonic system, const ost_entries *targets,
                                           ost_node_weights *weights, ost_progress *progress,
                                           ost_memory *memory, ost_error *error);
