/* The learned correction of the proposal: runs the network on the sample, and carries its answer
 * to every node. */
#pragma once
#include "weights/auto/features.h"
#include "weights/auto/network.h"

typedef struct {
    ost_node_weights weights; /* Rows sum to 1, and are not sorted. */
    /* By node: how likely it is to be wholly on one bone, and how likely its whole shell is. */
    float *stiff, *rigid;
    float *sharpness; /* By node, from 0 to 1: how much its weights are to be sharpened. */
    /* By node: the L1 distance that the ties of rims in and around its cell must close. */
    float *strain;
    float *uncorrected; /* By node, or NULL: the share of its row that is the proposal's again. */
} ost_correction;

/* Also sets the holds of the proposal's ties. `model` has passed ost_check_network. */
OST_MUST_USE ost_status ost_correct_proposal(const ost_proposal *proposal,
                                             const ost_parameters *model,
                                             ost_correction *correction, ost_progress *progress,
                                             ost_memory *memory);

/* How far a node's local terms for a pair of its cell are from the sample's own `origin`. */
void ost_local_offsets(const ost_proposal *proposal, const ost_graph *graph, int32_t node,
                       int32_t pair, const float *origin, float offsets[OST_LOCAL_TERMS]);
