/* The deforming bones as sources of heat: line segments in the surface's frame. */
#pragma once
#include "geom/skeleton.h"
#include "geom/surface.h"

typedef struct {
    ost_vec3 start, end;
    int32_t bone;
} ost_segment;

/* Bones are the deforming joints, numbered depth first so that neighbours solve together. */
typedef struct {
    int32_t count;
    int32_t *joint;    /* By bone. */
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
