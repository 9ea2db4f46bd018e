/* Skin weights: the table that features share, and the work on one vertex's row of it. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

/* `width` influences for each vertex, heaviest first, padded with joint 0 and weight 0. A row sums
 * to 1, or is all padding. */
typedef struct {
    int32_t vertex_count, width, joint_count;
    int32_t *joints;
    float *values;
} ost_weights;

/* Joints are in range, and values finite and not negative. Rows may be in any form. */
OST_MUST_USE ost_status ost_check_weights(const ost_weights *weights, ost_error *error);

typedef struct {
    int32_t joint;
    float value;
} ost_influence;

/* Heaviest first; of equals, the lower joint first. */
void ost_sort_influences(ost_influence *row, int32_t count);

/* Stores as many of the sorted influences as fit, scaled to sum to 1. */
void ost_store_row(const ost_influence *row, int32_t count, const ost_weights *weights,
                   int32_t vertex);

/* Brings any table into the form above: sums the entries for one joint, sorts, keeps the heaviest
 * that fit and normalises.
 *   tidy   caller-owned, with the same counts of vertices and joints, and any width */
OST_MUST_USE ost_status ost_tidy_weights(const ost_weights *given, const ost_weights *tidy,
                                         ost_memory *memory, ost_error *error);

/* Whole numbers that sum to exactly `total` in each row that has weight, each within 1 of its
 * share and still heaviest first.
 *   steps   caller-owned, shaped like the table */
OST_MUST_USE ost_status ost_quantize_weights(const ost_weights *weights, int32_t total,
                                             int32_t *steps, ost_memory *memory, ost_error *error);
