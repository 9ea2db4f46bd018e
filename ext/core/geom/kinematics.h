/* Forward kinematics: from poses to matrices, and back. */
#pragma once
#include "geom/skeleton.h"

/* `count` poses, one after another, each with an entry for every joint. A pose is relative to
 * rest, in each joint's own frame: local = inverse(parent's rest) rest T R S. */
typedef struct {
    int32_t count;
    ost_quat *rotations;
    ost_vec3 *translations, *scales;
} ost_poses;

OST_MUST_USE ost_status ost_check_poses(const ost_poses *poses, int32_t joint_count,
                                        ost_error *error);

/* What a joint's matrix maps from and to. */
typedef enum {
    OST_SPACE_LOCAL,    /* From the joint's space to its parent's; for a root, to model space. */
    OST_SPACE_MODEL,    /* From the joint's space to model space. */
    OST_SPACE_SKINNING, /* From model space at rest to posed model space. */
} ost_space;

/* Computes every joint's matrix in `space`. `matrices` is caller-owned,
 * by pose and then by joint. */
OST_MUST_USE ost_status ost_matrices_from_poses(const ost_skeleton *skeleton,
                                                const ost_poses *poses, ost_space space,
                                                ost_mat4 *matrices, ost_memory *memory,
                                                ost_error *error);

/* Recovers poses from matrices in `space`, into caller-owned `poses`. Shear, which a pose cannot
 * hold, is lost. Below a joint that is scaled to nothing any pose gives the same matrices, so the
 * rest pose is returned. */
OST_MUST_USE ost_status ost_poses_from_matrices(const ost_skeleton *skeleton,
                                                const ost_mat4 *matrices, ost_space space,
                                                const ost_poses *poses, ost_memory *memory,
                                                ost_error *error);
