/* The clean surface behind a dirty mesh. Solvers work on this, and hand their results back to the
 * mesh's own vertices, which are never changed. */
#pragma once
#include "geom/edges.h"

/* The bits of a surface's `vertex_faults` and `face_faults`. */
enum {
    OST_VERTEX_WELDED = 1,
    OST_VERTEX_LOOSE = 2,
    OST_VERTEX_NON_MANIFOLD = 4,
};
enum {
    OST_FACE_DEGENERATE = 1,
    OST_FACE_DUPLICATE = 2,
    OST_FACE_FLIPPED = 4,
    OST_FACE_NON_MANIFOLD = 8,
};

/* A node is a set of welded vertices that lies on a triangle. No triangle names a node twice, and
 * no two have the same nodes; they may still have no area, or meet three to an edge. */
typedef struct {
    int32_t node_count, triangle_count, shell_count;
    ost_vec3 *points; /* By node: its position, in the surface's own frame. */
    ost_triangle *triangles;
    ost_edges edges;
    int32_t *shell; /* By node: its connected component. */

    /* The frame is centred on the surface and scales its area to 1. So tolerances can be plain
     * numbers, and a far-off speck does not move them as it would a bounding box. */
    ost_vec3 origin;
    double unit;

    int32_t *node;          /* By vertex of the mesh: its node, or -1 if it is loose. */
    int32_t *source;        /* By triangle: its index in the mesh. */
    uint8_t *vertex_faults; /* By vertex of the mesh: its OST_VERTEX_ bits. */
    uint8_t *face_faults;   /* By triangle of the mesh: its OST_FACE_ bits. */
} ost_surface;

/* Welds and cleans a mesh that has passed ost_check_mesh. The mesh may have no triangles at all. */
OST_MUST_USE ost_status ost_build_surface(const ost_mesh *mesh, ost_surface *surface,
                                          ost_memory *memory);

/* Finishes a surface of which the caller has set the frame, the points and the triangles. Drops
 * repeated triangles, and finds the edges and shells. It has no mesh, so its `node` is NULL. */
OST_MUST_USE ost_status ost_complete_surface(ost_surface *surface, ost_memory *memory);

/* Maps a point from the mesh's space into the surface's frame. */
static inline ost_vec3 ost_to_surface_frame(const ost_surface *surface, ost_vec3 point)
{
    /* Beyond this limit no nodes can be told apart, and within it squares stay finite. */
    const double limit = 1e15;
    return ost_confine(ost_scale(ost_sub(point, surface->origin), 1 / surface->unit), limit);
}

/* Checks the mesh, and writes each vertex's node and shell into the caller-owned `nodes` and
 * `shells`. A loose vertex gets -1. */
OST_MUST_USE ost_status ost_find_nodes(const ost_mesh *mesh, int32_t *nodes, int32_t *shells,
                                       ost_memory *memory, ost_error *error);
