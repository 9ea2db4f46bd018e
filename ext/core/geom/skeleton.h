/* A skeleton's rest pose, in model space, with its joints in any order. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/mat4.h"

typedef struct {
    int32_t count;
    const int32_t *parents; /* By joint: its parent, or -1 for a root. */
    const ost_vec3 *heads, *tails;
    const ost_quat *orientations;
    const ost_vec3 *scales;
    const uint8_t *deform;
    bool tails_are_guessed;
} ost_skeleton;

/* Checks every value, and that the parents form a forest.
 *   order   set to a temporary that lists the joints with parents before their children */
OST_MUST_USE ost_status ost_check_skeleton(const ost_skeleton *skeleton, int32_t **order,
                                           ost_memory *memory, ost_error *error);

/* Returns the matrix from the joint's own space to model space, at rest. */
static inline ost_mat4 ost_rest_matrix(const ost_skeleton *skeleton, int32_t joint)
{
    ost_quat orientation = ost_quat_normalize(skeleton->orientations[joint]);
    return ost_mat4_compose(
        (ost_transform){skeleton->heads[joint], orientation, skeleton->scales[joint]});
}

/* Returns Blender's orientation for a bone with no roll:
 * the shortest-arc rotation from +Y to the bone. */
ost_quat ost_orientation_without_roll(ost_vec3 head, ost_vec3 tail);
