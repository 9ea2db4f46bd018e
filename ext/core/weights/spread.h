/* Spreads weights over a patch: one polyharmonic system, solved for each joint that has any. */
#pragma once
#include "geom/polyharmonic.h"
#include "geom/rows.h"

/* Values smaller than this are left out of a solution. */
#define OST_SPREAD_FLOOR 5e-4

/* `given` has a row for each member of the patch, and a column for each joint. For a fixed member
 * an entry is its value, and for a free one the target of its spring. Values may be negative.
 *   solution   gets the entries for the free members */
OST_MUST_USE ost_status ost_spread(const ost_polyharmonic *system, const ost_entries *given,
                                   int32_t joint_count, ost_entries *solution,
                                   ost_progress *progress, ost_memory *memory);

/* Spreads weights in one call. Factors `system`, takes the fixed members' values from
 * `weights`, and replaces the free members' rows there. They come out sorted and positive, and may
 * be empty.
 *   targets   by free member and joint; may be NULL */
OST_MUST_USE ost_status ost_spread_weights(ost_polyharmonic system, const ost_entries *targets,
                                           ost_node_weights *weights, ost_progress *progress,
                                           ost_memory *memory, ost_error *error);
