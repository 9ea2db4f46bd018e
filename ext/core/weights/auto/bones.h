/* The deforming bones as sources of heat: line segments in the surface's frame. */
#pragma once
#include "geom/skeleton.h"
#include "geom/surface.h"

/* What is in doubt about a segment, for bone_fit.c to settle. */
typedef enum {
    OST_SEGMENT_PLAIN,
    OST_SEGMENT_END,  /* A guess at where a joint with no child leads. */
    OST_SEGMENT_FREE, /* The same, where even its parent gives no hint. */
    OST_SEGMENT_ROOT, /* A guess from a joint that no other carries: perhaps only a control. */
} ost_doubt;

typedef struct {
    ost_vec3 start, end;
    int32_t bone;
    ost_doubt doubt;
} ost_segment;

/* Bones are the deforming joints, numbered depth first so that neighbours solve together. */
typedef struct {
    int32_t count, joint_count;
    int32_t *joint;    /* By bone. */
    int32_t *parent;   /* By bone: the nearest one above it, or -1. */
    int32_t *of_joint; /* -1 for a joint that does not deform. */
    int32_t segment_count;
    ost_segment *segments;
} ost_bones;

/* Bones that are not straight, such as Blender's B-Bones, as pieces in model space. They take the
 * place of their joint's own segment. */
typedef struct {
    int32_t count;
    const int32_t *joints;
    const ost_vec3 *ends; /* Two for each piece. */
} ost_curves;

/* Checks the skeleton, and rejects one in which nothing deforms. */
OST_MUST_USE ost_status ost_find_bones(const ost_skeleton *skeleton, const ost_curves *curves,
                                       const ost_surface *surface, ost_bones *bones,
                                       ost_memory *memory, ost_error *error);

/* The bone nearest to `point`, whatever lies between them. `barred` is by bone, or NULL. */
int32_t ost_nearest_bone(const ost_bones *bones, const bool *barred, ost_vec3 point);

ost_vec3 ost_nearest_on_bone(const ost_bones *bones, int32_t bone, ost_vec3 point);
