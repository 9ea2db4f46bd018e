/* A transformer over patches of a point cloud, in the manner of Point-BERT (Yu et al. 2022).
 *
 * A small network with max pooling turns the points of each patch into a token. Blocks of attention
 * and a feed-forward layer follow, each after an RMS norm. Attention is biased against distance, by
 * a fixed slope for each head. The first three values of each head are the patches' centres, so a
 * token learns where the patches that it attends to lie from its own.
 *
 * The model's layers are: two for the points, one from their pooled state and one from the patch's
 * own features; then for each block queries with keys and values, output, hidden and back; and last
 * the read-out. training/placement/network.py is the same network in PyTorch. */
#pragma once
#include "nn/parameters.h"

enum { OST_POINT_FEATURES = 6, OST_ATTENTION_HEADS = 4, OST_MAX_PATCHES = 512 };

typedef struct {
    int32_t cloud_count, patch_count, patch_size;
    int32_t feature_count, output_count;
    const float *points;   /* By cloud, patch and point: OST_POINT_FEATURES numbers. */
    const float *features; /* By cloud and patch. The first three are the patch's centre. */
    float *outputs;        /* Caller-owned, by cloud and patch. */
} ost_patch_batch;

/* Runs the model on each cloud of the batch, on all threads. Rejects a model whose layers do not
 * fit together, or do not fit the batch. */
OST_MUST_USE ost_status ost_run_point_transformer(const ost_parameters *model,
                                                  const ost_patch_batch *batch, ost_memory *memory,
                                                  ost_error *error);
