/* The deforming bones as sources of heat: line segments in the surface's frame. */
#pragma once
#include "geom/skeleton.h"
#include "geom/surface.h"

/* Whether and how a segment was guessed. bone_fit.c corrects the guessed ones. */
typedef enum {
    OST_SEGMENT_PLAIN,
    OST_SEGMENT_END, /* A guess at where a joint with no child points. */
    /* A guess for a joint with no child, whose parent gives no direction either. */
    OST_SEGMENT_FREE,
    /* A guess for a joint with no deforming ancestor, which may be only a control. */
    OST_SEGMENT_ROOT,
} ost_segment_guess;

typedef struct {
    ost_vec3 start, end;
    int32_t bone;
    ost_segment_guess guess;
} ost_segment;

/* Bones are the deforming joints, numbered depth first so that neighbours solve together. */
typedef struct {
    int32_t count, joint_count;
    int32_t *joint;    /* By bone: its joint. */
    int32_t *parent;   /* By bone: its nearest ancestor among the bones, or -1. */
    int32_t *of_joint; /* By joint: its bone, or -1 if it does not deform. */
    int32_t segment_count;
    ost_segment *segments;
} ost_bones;

/* Bones that are not straight, such as Blender's B-Bones, as polyline segments in model space.
 * These segments replace their joint's straight one. */
typedef struct {
    int32_t count;
    const int32_t *joints;
    const ost_vec3 *ends; /* The start and the end of each segment. */
} ost_curves;

/* Builds the bones and their segments. Checks the skeleton,
 * and rejects one in which no joint deforms. */
OST_MUST_USE ost_status ost_find_bones(const ost_skeleton *skeleton, const ost_curves *curves,
                                       const ost_surface *surface, ost_bones *bones,
                                       ost_memory *memory, ost_error *error);

/* Returns the bone nearest to `point`, visible or not. `barred` is by bone, or NULL:
 * the bones to skip. */
int32_t ost_nearest_bone(const ost_bones *bones, const bool *barred, ost_vec3 point);

ost_vec3 ost_nearest_on_bone(const ost_bones *bones, int32_t bone, ost_vec3 point);
