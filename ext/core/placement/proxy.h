/* The mesh as placement sees it: at a standard size, and with a bounded count of triangles, so that
 * nothing after this step costs more on a dense mesh. */
#pragma once
#include "geom/bvh.h"

typedef struct {
    /* The frame is centred on the surface's centroid, and scales its RMS radius to 1. A standing
     * human is then about 3.4 high. */
    ost_vec3 origin;
    double unit;

    int32_t point_count;
    ost_vec3 *points;  /* In the frame. Each lies on a triangle. */
    int32_t *vertices; /* By point: its vertex in the mesh. */
    double *areas;     /* By triangle. None is zero. */
    ost_bvh bvh;       /* It holds the triangles. */
} ost_proxy;

/* Checks the mesh and builds its proxy, kept in `memory`. A dense mesh is simplified by vertex
 * clustering (Rossignac and Borrel 1993). Rejects a mesh that has no area. */
OST_MUST_USE ost_status ost_build_proxy(const ost_mesh *mesh, ost_proxy *proxy, ost_memory *memory,
                                        ost_error *error);
