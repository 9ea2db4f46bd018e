/* All that the model reads. A pair is a sample with one of its candidate bones. Training gets these
 * very arrays, so a change to what is in them calls for `make train`. */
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
    ost_candidates *candidates; /* By sample. */

    int32_t pair_count, bone_count;
    int32_t *first_pair; /* By sample, and one more. */

    /* By pair. */
    int32_t *bones;
    int32_t *parents; /* The pair of the same sample with the bone above, or -1. */
    int32_t *groups;  /* Pairs with the same shell and bone are a group. */
    float *priors;    /* The logit that the model adds to. */

    ost_tensor pair_features, sample_features, bone_features;

    /* From pairs to pairs with the same bone, as the sample's two matrices link their cells. */
    ost_pooling adjacent, touching;
    ost_pooling group_pairs; /* By the share of the shell's area. */
    ost_pooling bone_pairs;  /* The mean over the surface that is proposed for a bone. */
    ost_pooling bone_parents, bone_children;
} ost_graph;

OST_MUST_USE ost_status ost_build_graph(const ost_proposal *proposal, ost_graph *graph,
                                        ost_memory *memory);
