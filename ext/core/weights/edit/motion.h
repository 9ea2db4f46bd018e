/* Puts a skin through poses, and finds the faults that only show when it moves. */
#pragma once
#include "base/progress.h"
#include "geom/influences.h"
#include "geom/mesh.h"
#include "geom/skeleton.h"

typedef enum {
    OST_MOTION_GAP,   /* A rim or a layer leaves the surface that it lay on. */
    OST_MOTION_POKE,  /* A hidden surface comes out through another shell. */
    OST_MOTION_SHEAR, /* The skull or a prop changes its shape. */
    OST_MOTION_DRAG,  /* An eye or the jaw moves surface that should stay with the head. */
    OST_MOTION_FAULTS,
} ost_motion_fault;

typedef enum {
    OST_PART_BODY,
    /* The head's joint, and its descendants other than the eyes and the jaw. */
    OST_PART_HEAD,
    OST_PART_EYE,
    OST_PART_JAW,  /* The jaw and its descendants. */
    OST_PART_HAND, /* A hand and its fingers. */
    OST_PART_PROP,
    OST_PARTS,
} ost_body_part;

typedef struct {
    int32_t pose_count;
    const ost_mat4 *matrices; /* Rigid skinning matrices, by pose and then by joint. */
    const uint8_t *parts;     /* By joint: an ost_body_part. */
    int32_t head;             /* The joint that carries the skull, or -1. */
    /* Unit vectors in model space. `skull_axis` is the normal
     * of the plane between the neck and the skull. */
    ost_vec3 up, skull_axis;

    /* The two results are caller-owned, and start at zero. */
    uint8_t *faults; /* By pose and then by vertex: bit f is set for fault f. */
    /* By pose, then by fault, then by the joint that causes it:
     * the largest distance, in model space. */
    double *worst;
} ost_motion_check;

/* Finds the faults in every pose. `weights` fits the mesh and the skeleton. Each pose costs one
 * pass over the mesh, and rays from a bounded number of its nodes. */
OST_MUST_USE ost_status ost_check_motion(const ost_mesh *mesh, const ost_weights *weights,
                                         const ost_skeleton *skeleton,
                                         const ost_motion_check *check, ost_progress *progress,
                                         ost_memory *memory, ost_error *error);
