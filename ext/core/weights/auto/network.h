/* The graph network that corrects the proposal. training/network.py is the same network in PyTorch,
 * and docs/training.md describes it. */
#pragma once
#include "nn/parameters.h"
#include "weights/auto/graph.h"

/* The columns of the network's output, which has a row for each pair. The last four describe the
 * sample, and are to be averaged over its pairs by weight. STIFF, RIGID and HOLD are logits. */
enum {
    OST_OUTPUT_WEIGHT,
    OST_OUTPUT_SLOPES,    /* The first of the slopes, one for each local term in features.h. */
    OST_OUTPUT_STIFF = 4, /* The surface at the sample is wholly on one bone. */
    OST_OUTPUT_RIGID,     /* The sample's whole shell is on one bone. */
    /* The sample stays tied to what it touches, if their weights are alike. */
    OST_OUTPUT_HOLD,
    /* What the HOLD logit gains for each unit of L1 distance between those weights. */
    OST_OUTPUT_HOLD_SLOPE,
    OST_OUTPUT_WIDTH,
};

/* Rejects parameters whose layers do not have this network's shapes. */
OST_MUST_USE ost_status ost_check_network(const ost_parameters *parameters, ost_error *error);

/* Runs the network on a graph. `parameters` has passed ost_check_network. `outputs` lasts as long
 * as `memory`. */
OST_MUST_USE ost_status ost_run_network(const ost_parameters *parameters, const ost_graph *graph,
                                        ost_tensor *outputs, ost_memory *memory);
