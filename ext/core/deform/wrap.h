/* Carries the movement of one mesh over to another that lies on it or grows from it.
 *
 * Each node of the target is tied to its nearest point on the source, and is offered the way that
 * the source moves and turns there. The ties are strong where the two touch and face alike. The
 * rest is filled in by a membrane, so a lash follows its root, and a lip does not take the other's.
 */
#pragma once
#include "geom/polyharmonic.h"
#include "geom/surface_point.h"

/* Only read once it is built. */
typedef struct {
    ost_surface source, target;
    int32_t source_vertices, target_vertices;
    ost_vec3 *normals; /* By node of the source. */
    ost_patch patch;
    ost_polyharmonic system;
    int32_t
        *rider; /* By vertex of the target: its member, or for a loose one a place after those. */
    ost_surface_point *seats; /* By rider. Like the next, in the source's frame. */
    ost_vec3 *points;
    double least_gap; /* In the meshes' units. */
} ost_wrap;

OST_MUST_USE ost_status ost_build_wrap(const ost_mesh *source, const ost_mesh *target,
                                       ost_wrap *wrap, ost_progress *progress, ost_memory *memory,
                                       ost_error *error);

/* `moves` is by vertex of the source; `carried` is caller-owned, by vertex of the target. */
OST_MUST_USE ost_status ost_carry_by_wrap(const ost_wrap *wrap, const ost_vec3 *moves,
                                          ost_vec3 *carried, ost_memory *memory, ost_error *error);
