/* Finds the parts that should keep their shape, and the poses in which they do not. */
#pragma once
#include "weights/edit/motion_skin.h"

typedef struct {
    bool *on_skull; /* By node: it is part of the head, and clear of the neck. */
    /* The skull's mean radius. Surface this far above the head's joint should not move
     * with the jaw. */
    double skull_radius;
    /* By eye joint: the distance beyond which no surface should move with it. */
    double *eye_reach;
    bool *is_prop; /* By shell: it is a prop, which should keep its shape. */
} ost_rigid_parts;

OST_MUST_USE ost_status ost_find_rigid_parts(const ost_moving_skin *skin, ost_rigid_parts *parts,
                                             ost_memory *memory);

/* Finds the sheared and the dragged nodes in the skin's current pose,
 * and writes them into its `faults`. */
OST_MUST_USE ost_status ost_check_rigid_parts(const ost_moving_skin *skin,
                                              const ost_rigid_parts *parts, ost_memory *memory);
