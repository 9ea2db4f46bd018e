/* A triangle mesh as the user has it: seams, shells, bad faces and all. */
#pragma once
#include <stdint.h>

#include "base/status.h"
#include "math/vec3.h"

typedef struct {
    int32_t v[3];
} ost_triangle;

enum {
    OST_WELD_BY_POSITION = -1,
    OST_MAX_ELEMENTS = 1 << 28, /* Keeps counts of corners and matrix entries within int32. */
};

typedef struct {
    int32_t vertex_count, triangle_count;
    const ost_vec3 *vertices;
    const ost_triangle *triangles;
    /* By vertex: its weld id. Vertices with the same id in [0, vertex_count) are welded. Vertices
     * with OST_WELD_BY_POSITION are welded if they coincide along a seam or on two-sided faces. */
    const int32_t *weld_ids;
} ost_mesh;

OST_MUST_USE ost_status ost_check_mesh(const ost_mesh *mesh, ost_error *error);

static inline ost_vec3 ost_triangle_area_vector(const ost_vec3 *points, ost_triangle t)
{
    return ost_area_vector(points[t.v[0]], points[t.v[1]], points[t.v[2]]);
}

static inline ost_vec3 ost_triangle_centre(const ost_vec3 *points, ost_triangle t)
{
    return ost_scale(ost_add(ost_add(points[t.v[0]], points[t.v[1]]), points[t.v[2]]), 1.0 / 3);
}
