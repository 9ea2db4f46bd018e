/* A training example: exactly the arrays that the model would read in weighting one character. */
#pragma once
#include "weights/auto/auto_weights.h"
#include "weights/auto/correction.h"

typedef struct {
    /* A copy of the problem without its model. The proposal borrows from it. */
    ost_weights_problem problem;
    ost_proposal proposal;
    ost_graph graph;
    /* The offsets of the local terms: by node, then by the OST_MOST_CANDIDATES pairs of its cell,
     * then by term. */
    float *offsets;
    /* By tie: its node, and the nearest corner of the triangle that it touches. */
    int32_t *ties;
    ost_tensor outputs; /* By pair, if the problem has a model: the network's outputs. */
} ost_example;

/* Builds the example for a problem, which must have no existing weights. */
OST_MUST_USE ost_status ost_make_example(const ost_weights_problem *problem, ost_example *example,
                                         ost_memory *memory, ost_error *error);
