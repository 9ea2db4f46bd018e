/* The model's input features. None changes when the character is moved, turned, mirrored or scaled,
 * and all are bounded and of the order of 1. */
#pragma once
#include "weights/auto/graph.h"

/* Writes one bone's row of the graph's bone features. */
void ost_describe_bone(const ost_proposal *proposal, const ost_graph *graph, int32_t bone);

/* Writes the feature rows of one sample and of its pairs. `on_rim` says that the sample is on an
 * open edge. */
void ost_describe_sample(const ost_proposal *proposal, const ost_graph *graph, int32_t sample,
                         bool on_rim);

/* Within a cell, a bone's logit is linear in three local terms: the logarithms of a node's proposed
 * weight and of its distance from the bone, and its position along the bone.
 * The model gives the slopes. */
enum { OST_LOCAL_TERMS = 3 };
void ost_local_terms(const ost_proposal *proposal, const ost_summaries *summaries, int32_t node,
                     int32_t bone, float terms[OST_LOCAL_TERMS]);
