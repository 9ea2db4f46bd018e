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
    int32_t *joint; /* By bone. */
    int32_t segment_count;
    ost_segment *segments;
} ost_bones;

/* Checks the skeleton, and rejects one in which nothing deforms. */
OST_MUST_USE ost_status ost_find_bones(const ost_skeleton *skeleton, const ost_surface *surface,
                                       ost_bones *bones, ost_memory *memory, ost_error *error);

/* The bone nearest to `point`, whatever lies between them. */
int32_t ost_nearest_bone(const ost_bones *bones, ost_vec3 point);
