/* Pairs the joints of a skeleton with their mirror images, from shape and hierarchy alone. */
#pragma once
#include "geom/skeleton.h"
#include "geom/symmetry.h"

/* Pairs joints across a plane that the caller gives, even in an asymmetric hierarchy.
 *   images   caller-owned, by joint. A joint that is its own image, and lies off the plane, gets
 *            the image that is found among the other such joints. Pairs come out mutual. */
OST_MUST_USE ost_status ost_pair_joints(const ost_skeleton *skeleton, ost_plane plane,
                                        int32_t *images, ost_memory *memory, ost_error *error);

typedef struct {
    ost_plane plane;
    /* By joint: its mirror image, or itself. NULL if the skeleton is not symmetric. */
    int32_t *images;
    /* By joint: it has no mirror image, and does not lie in the plane of symmetry. */
    bool *one_sided;
} ost_joint_symmetry;

/* Finds the plane across which most of the deforming joints have images with matching parents.
 *   unit   the character's size, which the tolerances are relative to */
OST_MUST_USE ost_status ost_find_joint_symmetry(const ost_skeleton *skeleton, double unit,
                                                ost_joint_symmetry *symmetry, ost_memory *memory,
                                                ost_error *error);
