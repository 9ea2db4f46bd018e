/* The learned correction of the proposal: runs the network on the samples, and extends its result
 * to every node. */
#pragma once
#include "weights/auto/features.h"
#include "weights/auto/network.h"

typedef struct {
    ost_node_weights weights; /* The corrected rows, which sum to 1 and are not sorted. */
    /* By node: the probability that it is wholly on one bone (`stiff`),
     * and that its whole shell is (`rigid`). */
    float *stiff, *rigid;
    float *sharpness; /* By node, from 0 to 1: how much its weights are to be sharpened. */
    /* By node: the largest L1 distance between two rows that a rim's tie must close, in or near the
     * node's cell. */
    float *mismatch;
    /* By node, or NULL: the fraction of its row that was reset to the proposal. */
    float *uncorrected;
} ost_correction;

/* Computes the correction, and sets the strengths of the proposal's ties.
 * `model` has passed ost_check_network. */
OST_MUST_USE ost_status ost_correct_proposal(const ost_proposal *proposal,
                                             const ost_parameters *model,
                                             ost_correction *correction, ost_progress *progress,
                                             ost_memory *memory);

/* Computes the node's local terms for the bone of `pair`, minus `origin`, which holds the terms at
 * the cell's sample. The differences are clamped. */
void ost_local_offsets(const ost_proposal *proposal, const ost_graph *graph, int32_t node,
                       int32_t pair, const float *origin, float offsets[OST_LOCAL_TERMS]);
