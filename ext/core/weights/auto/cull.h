/* Rules out the segments that cannot own a node, for eight nodes at a time, in single precision.
 * It errs only by keeping too many, so owners.c has the last word. */
#pragma once
#include "math/lanes.h"
#include "weights/auto/bones.h"

/* Distance is divided by (1 + cos) / 2, for the angle between the normal and the way from the
 * bone, but by no less than this. */
#define OST_LEAST_FACING (1.0 / 3)

typedef struct {
    float start[3], along[3];
    float inverse; /* Of the square of its length, or 0. */
    float slack;   /* What its rounding may add to a distance. */
} ost_cull_segment;

typedef struct {
    ost_lanes least; /* Its distance from each node is no less. */
    int32_t segment;
    unsigned lanes; /* The nodes that it may own. */
} ost_cull_candidate;

typedef struct {
    const ost_bones *bones;
    const ost_cull_segment *segments;
    float points[3 * OST_LANES], normals[3 * OST_LANES]; /* By axis, then by node. */
    bool plain;                                          /* Normals and bars do not count. */
    const bool *barred[OST_LANES];                       /* By bone; all NULL if none is. */
    float reach;                    /* Keeps those up to this many times as far as the nearest. */
    int32_t likely;                 /* Some segment to try first; a near one saves time. */
    ost_cull_candidate *candidates; /* With room for every segment. */
} ost_culler;

/* `segments` has room for them all. */
void ost_round_segments(const ost_bones *bones, ost_cull_segment *segments);

/* Lists the candidates in the order of their segments, and returns how many there are. */
int32_t ost_cull_segments(const ost_culler *culler);

#if OST_X86
int32_t ost_cull_segments_avx2(const ost_culler *culler);
#endif
