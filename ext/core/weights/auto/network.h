/* The graph network that corrects the proposal. training/network.py is the same network in PyTorch,
 * and docs/training.md describes it. */
#pragma once
#include "nn/parameters.h"
#include "weights/auto/graph.h"

/* The columns of the result, which has a row for each pair. The last four speak of the sample: take
 * their mean over its pairs, by weight. Three of those are logits. */
enum {
    OST_OUTPUT_WEIGHT,
    OST_OUTPUT_SLOPES,     /* One for each of the local terms in features.h. */
    OST_OUTPUT_STIFF = 4,  /* The surface here is wholly on one bone. */
    OST_OUTPUT_RIGID,      /* So is its whole shell. */
    OST_OUTPUT_HOLD,       /* It stays with what it touches, if their weights are alike. */
    OST_OUTPUT_HOLD_SLOPE, /* What each unit of L1 distance between their weights adds to that. */
    OST_OUTPUT_WIDTH,
};

/* Rejects parameters whose layers do not have this network's shapes. */
OST_MUST_USE ost_status ost_check_network(const ost_parameters *parameters, ost_error *error);

/* `parameters` has passed that check. `outputs` belongs to `memory`. */
OST_MUST_USE ost_status ost_run_network(const ost_parameters *parameters, const ost_graph *graph,
                                        ost_tensor *outputs, ost_memory *memory);
