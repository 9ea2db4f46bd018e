/* Carries joints' rotations from the poses of one skeleton to those of another. */
#pragma once
#include "base/progress.h"
#include "geom/skeleton.h"

/* Where one joint of the target takes its rotation from. Each index may be -1. */
typedef struct {
    /* The two joints of the source that are blended. With none, the joint stays at its local rest.
     */
    int32_t first, second;
    int32_t aim; /* Which of a frame's `directions` the joint's bone is then swung onto. */
} ost_transfer_link;

/* A joint's rotation from rest in model space becomes  turn * source's * alignment. */
typedef struct {
    ost_skeleton source, target;
    ost_quat turn; /* From the source's model space to the target's. */
    /* These four are by joint of the target. */
    const ost_transfer_link *links;
    const double *blends;       /* From 0 for `first` to 1 for `second`. */
    const ost_quat *alignments; /* From the target's rest pose to the source's. */
    const ost_vec3 *bones;      /* The vector at rest that is aimed, in model space. */

    int32_t frame_count, aim_count;
    const ost_quat *rotations;  /* The source's local rotations: by frame, and then by joint. */
    const ost_vec3 *directions; /* In the target's model space: by frame, and then by aim. */
} ost_transfer;

/* Writes the target's local rotations into caller-owned `out`: by frame, and then by joint. Scale
 * in a pose is left out of every rotation, so that a pose on the same skeleton comes back as it
 * was. */
OST_MUST_USE ost_status ost_transfer_rotations(const ost_transfer *transfer, ost_quat *out,
                                               ost_progress *progress, ost_memory *memory,
                                               ost_error *error);
