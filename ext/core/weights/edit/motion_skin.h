/* A skin in one pose, as the stages of the motion check share it. All lengths are in the surface's
 * frame, where 0.01 is about 1.5 cm on a human. */
#pragma once
#include "base/groups.h"
#include "geom/rows.h"
#include "geom/surface.h"
#include "weights/edit/motion.h"

typedef struct {
    double size; /* The fault's size, as a distance; 0 where there is no fault. */
    ost_motion_fault kind;
    int32_t joint; /* The joint whose rotation causes the fault. */
    bool slight;   /* The fault counts only as part of a wide patch. */
} ost_node_fault;

typedef struct {
    const ost_motion_check *check;
    const ost_skeleton *skeleton;
    ost_surface surface;
    ost_node_weights rows; /* The weights by node, heaviest first. */
    ost_groups corners;    /* By node: 3 t + k for corner k of triangle t. */
    double *areas;         /* By node: its area. */
    ost_vec3 *pivots;      /* By joint: its head at rest. */

    /* The next three arrays describe the current pose. */
    ost_mat4 *matrices;     /* By joint: its skinning matrix. */
    ost_vec3 *posed;        /* By node: its posed position. */
    ost_node_fault *faults; /* By node: its largest fault. */
} ost_moving_skin;

/* Returns where linear blend skinning takes a point that has the weights of `node`. */
ost_vec3 ost_skin_like_node(const ost_moving_skin *skin, int32_t node, ost_vec3 point);

/* Returns the joint whose local rotation does most to separate two copies of `point`, skinned by
 * the rows `first` and `second`. */
int32_t ost_separating_joint(const ost_moving_skin *skin, ost_row first, ost_row second,
                             ost_vec3 point);

/* Returns how far the joint's local rotation moves a point at a distance of 1 from its axis. */
double ost_turn_chord(const ost_moving_skin *skin, int32_t joint);

/* Returns the node's heaviest joint, or -1 if it has no weight. */
static inline int32_t ost_main_joint(const ost_moving_skin *skin, int32_t node)
{
    return skin->rows.counts[node] ? ost_row_of(&skin->rows, node).items[0].joint : -1;
}

/* Returns the sum of the node's weights on the joints of `part`. */
double ost_weight_on_part(const ost_moving_skin *skin, int32_t node, ost_body_part part);
