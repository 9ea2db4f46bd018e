/* The part of a skeleton that a solver works on, and one pose of it. */
#pragma once
#include "geom/kinematics.h"
#include "ik/joint.h"
#include "math/mat3.h"

/* A row of the table in python/osteo/ik/_chain.py. */
typedef struct {
    ost_vec3 offset; /* In its joint's own frame. */
    double position_weight, orientation_weight;
} ost_ik_effector;

typedef struct {
    ost_skeleton skeleton;
    const ost_ik_settings *settings; /* By joint. */
    int32_t effector_count;
    const int32_t *effector_joints;
    const ost_ik_effector *effectors;
} ost_ik_rig;

/* A joint that an effector hangs from. Links are in depth-first order, and so are tips. */
typedef struct {
    int32_t source, parent; /* Its joint in the skeleton; the link above, or -1. */
    ost_mat3 rest;          /* These three are from its frame at rest to its parent's. */
    ost_vec3 rest_offset;
    ost_quat rest_rotation;
    ost_ik_joint joint;
    int32_t first_tip, end_tip; /* The tips that it carries. */
    bool moves;                 /* By itself, or with a link above. */
} ost_ik_link;

typedef struct {
    int32_t source, link; /* Its index among the rig's effectors. */
    ost_ik_effector effector;
    double length; /* At rest, along the links that move it. Never 0. */
} ost_ik_tip;

typedef struct {
    int32_t joint_count, link_count, tip_count;
    ost_ik_link *links;
    ost_ik_tip *tips;
    double length; /* Of the longest way to a tip. */
    bool even;     /* No link is scaled unevenly at rest. */
} ost_ik_chain;

OST_MUST_USE ost_status ost_ik_build_chain(const ost_ik_rig *rig, ost_ik_chain *chain,
                                           ost_memory *memory, ost_error *error);

/* In model space. `before` is the frame in which the link turns and slides. Orientations leave
 * scale out, and are kept up only if asked for. */
typedef struct {
    ost_mat3 before, after;
    ost_vec3 head;
    ost_quat orientation_before, orientation;
} ost_ik_frame;

/* One thread's pose of the chain. */
typedef struct {
    const ost_ik_chain *chain;
    ost_ik_state *states; /* By link, as are the next two. */
    ost_vec3 *scales;
    ost_ik_frame *frames;
    ost_vec3 *points; /* By tip. */
    bool oriented, even;
} ost_ik_body;

/* On failure `memory->failed` is set. */
void ost_ik_reserve_body(const ost_ik_chain *chain, bool oriented, ost_ik_body *body,
                         ost_memory *memory);

/* Takes on pose number `index`, as far as the limits allow. Returns whether they all did.
 * Does not update. */
bool ost_ik_load(ost_ik_body *body, const ost_poses *poses, int64_t index);

/* Writes the links that can move into that pose. Quaternions take the sign of pose `like`. */
void ost_ik_store(const ost_ik_body *body, const ost_poses *poses, int64_t index, int64_t like);

/* Forward kinematics: brings frames and points up to the states. */
void ost_ik_update(ost_ik_body *body);

/* Turns a link by `turn`, given in the frame before it, within its limits. Does not update. */
void ost_ik_turn_link(ost_ik_body *body, int32_t link, ost_quat turn);
