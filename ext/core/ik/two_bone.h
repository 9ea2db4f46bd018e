/* Arms and legs in closed form. */
#pragma once
#include "ik/batch.h"

typedef struct {
    int32_t upper, lower; /* Joints. The rig's one effector hangs from the lower. */
    double pole_angle;    /* From the pole to the knee, about the way from hip to goal. */
    double softness;      /* The share of the limb's length over which its reach fades out. */
    double stretch;       /* The most that it may be lengthened by; 1 for not at all. */
    double tolerance;
} ost_limb;

/* The batch needs positions, and its orientations are not used. In a motion the knee swings round
 * only so fast, and frames where it is behind the pole are lagging. */
OST_MUST_USE ost_status ost_solve_two_bone(const ost_ik_rig *rig, const ost_limb *limb,
                                           const ost_ik_batch *batch, ost_memory *memory,
                                           ost_error *error);
