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
    OST_MOTION_DRAG,  /* An eye or the jaw takes along what is not its own. */
    OST_MOTION_FAULTS,
} ost_motion_fault;

typedef enum {
    OST_PART_BODY,
    OST_PART_HEAD, /* The head's joint, and those below it that are not an eye or the jaw. */
    OST_PART_EYE,
    OST_PART_JAW,  /* With the joints below it. */
    OST_PART_HAND, /* With the fingers. */
    OST_PART_PROP,
    OST_PARTS,
} ost_body_part;

typedef struct {
    int32_t pose_count;
    const ost_mat4 *matrices; /* Rigid skinning matrices, by pose and then by joint. */
    const uint8_t *parts;     /* By joint: an ost_body_part. */
    int32_t head;             /* The joint that carries the skull, or -1. */
    /* With length 1. The second is the normal of the plane between the neck and the skull. */
    ost_vec3 up, skull_axis;

    /* Caller-owned results, which start at zero. */
    uint8_t *faults; /* By pose and then by vertex: bit f is set for fault f. */
    double *worst;   /* By pose, fault and the joint that causes it: a distance in model space. */
} ost_motion_check;

/* `weights` fits the mesh and the skeleton. Each pose costs one pass over the mesh, and rays from
 * a bounded number of its points. */
OST_MUST_USE ost_status ost_check_motion(const ost_mesh *mesh, const ost_weights *weights,
                                         const ost_skeleton *skeleton,
                                         const ost_motion_check *check, ost_progress *progress,
                                         ost_memory *memory, ost_error *error);
