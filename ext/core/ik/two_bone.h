/* Analytic two-bone IK, for arms and legs. The names here are a leg's: hip, knee and end. */
#pragma once
#include "ik/batch.h"

typedef struct {
    /* Joints of the skeleton. The one effector is on or below `lower`. */
    int32_t upper, lower;
    double pole_angle; /* From the pole to the knee, about the line from hip to goal. */
    /* Soft IK: the fraction of the limb's length over which its reach fades out. */
    double softness;
    double stretch; /* The largest factor on the limb's length; 1 for no stretch. */
    double tolerance;
} ost_limb;

/* Solves the limb for the batch's positions, which are required. Orientations are ignored. In a
 * motion the knee's swivel speed is limited, and the frames in which the knee trails the pole are
 * marked as lagging. */
OST_MUST_USE ost_status ost_solve_two_bone(const ost_ik_rig *rig, const ost_limb *limb,
                                           const ost_ik_batch *batch, ost_memory *memory,
                                           ost_error *error);
