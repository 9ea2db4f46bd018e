/* Rules out the bone segments that cannot own a node, for eight nodes at a time, in single
 * precision. The culling errs only by keeping too many, and owners.c decides among the rest. */
#pragma once
#include "math/lanes.h"
#include "weights/auto/bones.h"

/* A node's distance from a bone is divided by (1 + cos) / 2, for the angle between the node's
 * normal and the direction from the bone. The divisor is never less than this. */
#define OST_LEAST_FACING (1.0 / 3)

typedef struct {
    float start[3], along[3];
    float inverse_square; /* 1 / length^2, or 0 for a segment of no length. */
    float error_bound;    /* A bound on the error that rounding the segment adds to a distance. */
} ost_cull_segment;

typedef struct {
    ost_lanes lower_bound; /* By node: a lower bound on the segment's distance. */
    int32_t segment;
    unsigned lanes; /* A mask of the nodes that the segment may own. */
} ost_cull_candidate;

typedef struct {
    const ost_bones *bones;
    const ost_cull_segment *segments;
    /* Both arrays are by axis, and then by node. */
    float points[3 * OST_LANES], normals[3 * OST_LANES];
    /* If set, distances are Euclidean: `normals` and `barred` are ignored. */
    bool plain;
    /* By node, then by bone: whether the bone may not own the node.
     * All NULL if no bone is barred. */
    const bool *barred[OST_LANES];
    /* Segments up to this many times as far as the nearest one are kept. */
    float reach;
    int32_t likely;                 /* The segment to try first; a near one saves time. */
    ost_cull_candidate *candidates; /* Caller-owned, with room for every segment. */
} ost_culler;

/* Converts the bones' segments to single precision. `segments` has room for all of them. */
void ost_round_segments(const ost_bones *bones, ost_cull_segment *segments);

/* Lists the candidates in the order of their segments, and returns how many there are. */
int32_t ost_cull_segments(const ost_culler *culler);

#if OST_X86
int32_t ost_cull_segments_avx2(const ost_culler *culler);
#endif
