/* A skin in one pose, as the stages of the motion check share it. All lengths are in the surface's
 * frame, where 0.01 is about 1.5 cm on a human. */
#pragma once
#include "base/groups.h"
#include "geom/rows.h"
#include "geom/surface.h"
#include "weights/edit/motion.h"

typedef struct {
    double size; /* A distance; 0 where there is no fault. */
    ost_motion_fault kind;
    int32_t joint; /* The one whose turn causes it. */
    bool slight;   /* It only counts as part of a wide patch. */
} ost_node_fault;

typedef struct {
    const ost_motion_check *check;
    const ost_skeleton *skeleton;
    ost_surface surface;
    ost_node_weights rows; /* Sorted. */
    ost_groups corners;    /* By node: 3 t + k for corner k of triangle t. */
    double *areas;         /* By node. */
    ost_vec3 *pivots;      /* By joint. */

    /* Of the present pose. */
    ost_mat4 *matrices;     /* By joint. */
    ost_vec3 *posed;        /* By node. */
    ost_node_fault *faults; /* By node. */
} ost_moving_skin;

/* Where linear blend skinning takes a point that has the weights of `node`. */
ost_vec3 ost_move_like(const ost_moving_skin *skin, int32_t node, ost_vec3 point);

/* The joint whose own turn does the most to part two copies of `point` that have these weights. */
int32_t ost_parting_joint(const ost_moving_skin *skin, ost_row first, ost_row second,
                          ost_vec3 point);

/* The distance by which the joint's own turn moves a point at a distance of 1 from its axis. */
double ost_turn_chord(const ost_moving_skin *skin, int32_t joint);

/* The node's heaviest joint, or -1. */
static inline int32_t ost_main_joint(const ost_moving_skin *skin, int32_t node)
{
    return skin->rows.counts[node] ? ost_row_of(&skin->rows, node).items[0].joint : -1;
}

/* How much of the node's weight is on the joints of that part. */
double ost_weight_on_part(const ost_moving_skin *skin, int32_t node, ost_body_part part);
