/* A gaze that is shared out over spine, neck, head and eyes. */
#pragma once
#include "ik/batch.h"

/* The rig's effectors are the joints that look, such as the head or the two eyes. */
typedef struct {
    const double *shares; /* By joint: how much of the turn it takes on. */
    ost_vec3 forward, up; /* In model space at rest. */
    double angle_tolerance;
} ost_gaze;

/* The batch needs positions. An error is by how much the line of sight misses. In a motion, a goal
 * that passes behind is not chased round the other way at once: those frames are lagging. */
OST_MUST_USE ost_status ost_look_at(const ost_ik_rig *rig, const ost_gaze *gaze,
                                    const ost_ik_batch *batch, ost_memory *memory,
                                    ost_error *error);
