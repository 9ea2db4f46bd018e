/* A character as training sees it: the very arrays that the model would read at a bind. */
#pragma once
#include "weights/auto/auto_weights.h"
#include "weights/auto/correction.h"

typedef struct {
    ost_weights_problem problem; /* Without its model. The proposal borrows from it. */
    ost_proposal proposal;
    ost_graph graph;
    /* By node, then by OST_MOST_CANDIDATES pairs of its cell, then by term: its local offsets. */
    float *offsets;
    int32_t *ties;      /* For each tie, its node and the nearest corner. */
    ost_tensor outputs; /* By pair, if the problem has a model: what the network gives. */
} ost_example;

/* `problem` has no existing weights. */
OST_MUST_USE ost_status ost_make_example(const ost_weights_problem *problem, ost_example *example,
                                         ost_memory *memory, ost_error *error);
