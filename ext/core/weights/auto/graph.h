/* The graph that the model reads. A pair is a sample with one of its candidate bones. Training gets
 * exactly these arrays, so any change to their contents calls for `make train`. */
#pragma once
#include "weights/auto/candidates.h"

enum {
    OST_PAIR_FEATURES = 32,
    OST_SAMPLE_FEATURES = 24,
    OST_BONE_FEATURES = 16 + OST_JOINT_ROLE_COUNT,
};

typedef struct {
    ost_sample sample;
    ost_summaries summaries;
    ost_candidates *candidates; /* By sample: its candidate bones. */

    int32_t pair_count, bone_count;
    int32_t *first_pair; /* By sample, and one more: the index of its first pair. */

    /* The next four arrays are by pair, starting with the pair's bone. */
    int32_t *bones;
    int32_t *parents; /* The pair of the same sample with the parent bone, or -1. */
    int32_t *groups;  /* The pair's group: the pairs with the same shell and bone. */
    float *priors;    /* The prior logit, to which the model adds its own. */

    ost_tensor pair_features, sample_features, bone_features;

    /* These pool each pair's neighbours with the same bone, over the adjacent and the touching
     * cells of ost_sample. */
    ost_pooling adjacent, touching;
    /* Pools each group's pairs, by their fraction of the shell's area. */
    ost_pooling group_pairs;
    /* Averages each bone's pairs over the surface that the proposal gives the bone. */
    ost_pooling bone_pairs;
    ost_pooling bone_parents, bone_children;
} ost_graph;

OST_MUST_USE ost_status ost_build_graph(const ost_proposal *proposal, ost_graph *graph,
                                        ost_memory *memory);
