/* Skin weights: the table that features share, and the work on one vertex's row of it. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

/* A table of `width` influences for each vertex. In canonical form a row is sorted heaviest first,
 * is padded with joint 0 and weight 0, and sums to 1 unless it is all padding. */
typedef struct {
    int32_t vertex_count, width, joint_count;
    int32_t *joints;
    float *values;
} ost_weights;

/* Checks that the joints are in range, and the values finite and not negative. Rows need not be in
 * canonical form. */
OST_MUST_USE ost_status ost_check_weights(const ost_weights *weights, ost_error *error);

typedef struct {
    int32_t joint;
    float value;
} ost_influence;

/* Sorts influences heaviest first. Of equal weights, the lower joint comes first. */
void ost_sort_influences(ost_influence *row, int32_t count);

/* Stores as many of the sorted influences as fit, scaled to sum to 1. */
void ost_store_row(const ost_influence *row, int32_t count, const ost_weights *weights,
                   int32_t vertex);

/* Brings any table into canonical form: sums the entries for one joint, sorts, keeps the heaviest
 * that fit and normalises.
 *   canonical   caller-owned, with the same counts of vertices and joints, and any width */
OST_MUST_USE ost_status ost_tidy_weights(const ost_weights *given, const ost_weights *canonical,
                                         ost_memory *memory, ost_error *error);

/* Rounds the weights to whole numbers that sum to exactly `total` in each row that has weight. Each
 * is within 1 of its exact value, and rows are still heaviest first.
 *   steps   caller-owned, shaped like the table */
OST_MUST_USE ost_status ost_quantize_weights(const ost_weights *weights, int32_t total,
                                             int32_t *steps, ost_memory *memory, ost_error *error);
