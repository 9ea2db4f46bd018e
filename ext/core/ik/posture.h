/* Full-body IK: of the poses that meet the goals, the one that takes the least effort.
 *
 * The effort is each joint's squared angle from a reference pose, over the joint's compliance, plus
 * the tilt of the tips that should stay level, plus the error of balance. docs/ik.md describes the
 * behaviour. */
#pragma once
#include "base/progress.h"
#include "ik/batch.h"

/* The solver factors a dense matrix with up to six rows for each joint that moves. */
enum { OST_POSTURE_MAX_JOINTS = 256 };

/* A half-space that the centre of mass must stay in: the points p with normal . p <= offset. */
typedef struct {
    ost_vec3 normal;
    double offset;
} ost_support_edge;

/* An effector's two weights say how much effort its goals are worth. A goal that would take more
 * is missed. Weights of 0 make an effector that only has mass, or only stays level. */
typedef struct {
    const ost_quat *rotations; /* The reference poses: by problem, and then by joint. */
    const ost_vec3 *translations;
    /* By joint: the weight of the difference between its angles and its parent's, both counted from
     * the reference. It makes a spine bend evenly. The two must have limits about the same axes. */
    const double *couplings;
    const double *masses; /* By effector: its point's share of the body's mass. */
    /* By effector: the weight of its tilt from its goal orientation. It may turn about `up`. */
    const double *level_weights;
    ost_vec3 up;
    /* The centre of mass is drawn to the vertical through `centre`, and kept inside the edges. */
    ost_vec3 centre;
    double centre_weight;
    int32_t edge_count;
    const ost_support_edge *edges;
    double tolerance; /* A fraction of the chain's length, and also radians. */
} ost_posture;

/* Solves every problem of the batch, which must have positions and orientations. Each problem's
 * pose is the first guess, and is replaced by a local minimum. */
OST_MUST_USE ost_status ost_solve_posture(const ost_ik_rig *rig, const ost_posture *posture,
                                          const ost_ik_batch *batch, ost_progress *progress,
                                          ost_memory *memory, ost_error *error);
