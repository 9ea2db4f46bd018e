/* Finds the parts that should keep their shape, and the poses in which they do not. */
#pragma once
#include "weights/edit/motion_skin.h"

typedef struct {
    bool *on_skull;    /* By node: in the head, clear of the neck. */
    double brow;       /* The skull's mean radius. Nothing so far above its joint is the jaw's. */
    double *eye_reach; /* By joint: beyond this distance, nothing belongs to that eye. */
    bool *is_prop;     /* By shell. */
} ost_rigid_parts;

OST_MUST_USE ost_status ost_find_rigid_parts(const ost_moving_skin *skin, ost_rigid_parts *parts,
                                             ost_memory *memory);

/* Writes into the skin's `faults`. */
OST_MUST_USE ost_status ost_check_rigid_parts(const ost_moving_skin *skin,
                                              const ost_rigid_parts *parts, ost_memory *memory);
