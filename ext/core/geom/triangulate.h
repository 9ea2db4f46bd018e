/* Cuts polygons into triangles, by ear clipping. */
#pragma once
#include "base/memory.h"
#include "geom/mesh.h"

typedef struct {
    int32_t count, corner_count;
    const int32_t *sizes;   /* By polygon: its count of corners. */
    const int32_t *corners; /* The corners' vertices, one polygon after another. */
} ost_polygons;

/* A polygon of n corners gives n - 2 triangles, in order, with the polygon's winding. The triangles
 * stay inside a concave polygon; a polygon that crosses itself or has no area is cut arbitrarily.
 *   triangles   caller-owned, corner_count - 2 count of them */
OST_MUST_USE ost_status ost_triangulate(const ost_vec3 *vertices, int32_t vertex_count,
                                        const ost_polygons *polygons, ost_triangle *triangles,
                                        ost_memory *memory, ost_error *error);
