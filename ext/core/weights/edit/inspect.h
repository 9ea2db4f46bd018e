/* Finds the faults in weights that can be told at rest, and measures the quality of the mesh. */
#pragma once
#include "geom/influences.h"
#include "geom/mesh.h"
#include "geom/skeleton.h"

/* These flags for a vertex continue the OST_VERTEX_ flags of geom/surface.h. */
enum {
    OST_VERTEX_TORN = 8,
    OST_VERTEX_STRAY = 16,
    OST_VERTEX_ASYMMETRIC = 32,
    OST_VERTEX_ABRUPT = 64,
};

typedef struct {
    uint8_t *vertex_faults, *face_faults;
    bool *stray_joints;
    double paired;   /* The fraction of triangles that make a quad with a neighbour. */
    double evenness; /* The mean, over nodes, of the shortest edge over the longest. */
} ost_inspection;

/* Finds the faults. `weights` has sorted, normalised rows, and fits the mesh and the skeleton. The
 * result's arrays last as long as `memory`. */
OST_MUST_USE ost_status ost_inspect(const ost_mesh *mesh, const ost_weights *weights,
                                    const ost_skeleton *skeleton, ost_inspection *found,
                                    ost_memory *memory, ost_error *error);
