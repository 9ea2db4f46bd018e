/* The part of a skeleton that a solver works on, and one pose of it.
 *
 * A name's suffix gives its space. `model` is the skeleton's model space. `base` is a link's rest
 * frame as its posed parent carries it: the link rotates and slides in that frame. `local` is the
 * link's frame after its own rotation, slide and scale. */
#pragma once
#include "geom/kinematics.h"
#include "ik/joint.h"
#include "math/mat3.h"

/* Python fills in a table of these structs, by the layout that bind/ik.c exports. */
typedef struct {
    ost_vec3 offset; /* The effector's point, in its joint's local space. */
    double position_weight, orientation_weight;
} ost_ik_effector;

typedef struct {
    ost_skeleton skeleton;
    const ost_ik_settings *settings; /* By joint. */
    int32_t effector_count;
    const int32_t *effector_joints;
    const ost_ik_effector *effectors;
} ost_ik_rig;

/* A link is an effector's joint, or an ancestor of one.
 * Links are in depth-first order, and so are tips. */
typedef struct {
    int32_t source, parent; /* The link's joint in the skeleton, and the link above or -1. */
    /* `rest`, `rest_offset` and `rest_rotation` take base space to the parent's local space. */
    ost_mat3 rest;
    ost_vec3 rest_offset;
    ost_quat rest_rotation;
    ost_ik_joint joint;
    int32_t first_tip, end_tip; /* The range of the tips that the link carries. */
    bool moves;                 /* The solver can move this link, or a link above it. */
} ost_ik_link;

/* A tip is an effector, as the chain orders it. */
typedef struct {
    /* The tip's index among the rig's effectors, and the link that it is on. */
    int32_t source, link;
    ost_ik_effector effector;
    double length; /* The rest length of the links that move the tip. Never 0. */
} ost_ik_tip;

typedef struct {
    int32_t joint_count, link_count, tip_count;
    ost_ik_link *links;
    ost_ik_tip *tips;
    double length;      /* The greatest of the tips' lengths. */
    bool uniform_scale; /* Every link has a uniform scale at rest. */
    bool yields;        /* Some link's limits widen to hold each start pose. */
} ost_ik_chain;

/* Checks the rig, and builds its chain, whose arrays are kept in `memory`. */
OST_MUST_USE ost_status ost_ik_build_chain(const ost_ik_rig *rig, ost_ik_chain *chain,
                                           ost_memory *memory, ost_error *error);

/* A posed link, in model space. The orientations leave scale out, and are updated only if the pose
 * is `oriented`. */
typedef struct {
    ost_mat3 base_to_model, local_to_model;
    ost_vec3 head;
    ost_quat base_orientation, orientation;
} ost_ik_frame;

/* One thread's pose of the chain. */
typedef struct {
    /* If the `declared` chain yields, `chain` is a copy whose limits are those of this pose. */
    const ost_ik_chain *chain, *declared;
    ost_ik_state *states; /* `states`, `scales` and `frames` are by link. */
    ost_vec3 *scales;
    ost_ik_frame *frames;
    ost_vec3 *points; /* By tip: its position in model space. */
    bool oriented, uniform_scale;
} ost_ik_pose;

/* Allocates the pose's arrays, kept in `memory`. On failure `memory->failed` is set. */
void ost_ik_reserve_pose(const ost_ik_chain *chain, bool oriented, ost_ik_pose *pose,
                         ost_memory *memory);

/* Sets the states from pose number `index`, clamped to the joint limits that do not yield. Returns
 * whether that pose was within those limits. Call ost_ik_update afterwards. */
bool ost_ik_load(ost_ik_pose *pose, const ost_poses *poses, int64_t index);

/* Writes the links into pose number `index`. Each quaternion takes the hemisphere of the same joint
 * in pose number `like`. */
void ost_ik_store(const ost_ik_pose *pose, const ost_poses *poses, int64_t index, int64_t like);

/* Forward kinematics: computes the frames and points from the states. */
void ost_ik_update(ost_ik_pose *pose);

/* Rotates a link further by `turn_base`, within its limits. Call ost_ik_update afterwards. */
void ost_ik_turn_link(ost_ik_pose *pose, int32_t link, ost_quat turn_base);
