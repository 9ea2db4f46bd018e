/* Look-at IK: a rotation towards a point, shared among spine, neck, head and eyes. */
#pragma once
#include "ik/batch.h"

/* The rig's effectors are the joints that look, such as the head or the two eyes. */
typedef struct {
    const double *shares; /* By joint: its relative share of the rotation. */
    ost_vec3 forward, up; /* The character's axes at rest, in model space. */
    double angle_tolerance;
} ost_gaze;

/* Turns the effectors towards the batch's positions, which are required. An error is the distance
 * by which the line of sight misses its goal. In a motion the yaw's speed is limited, so a goal
 * that passes behind does not snap the head round.
 * The frames in which the limit acts are marked as lagging. */
OST_MUST_USE ost_status ost_look_at(const ost_ik_rig *rig, const ost_gaze *gaze,
                                    const ost_ik_batch *batch, ost_memory *memory,
                                    ost_error *error);
