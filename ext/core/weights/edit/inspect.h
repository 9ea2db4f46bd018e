/* Looks for the faults in weights that show when a character moves, and measures its mesh. */
#pragma once
#include "geom/influences.h"
#include "geom/mesh.h"
#include "geom/skeleton.h"

/* Beside those of geom/surface.h. */
enum {
    OST_VERTEX_TORN = 8,
    OST_VERTEX_STRAY = 16,
    OST_VERTEX_ASYMMETRIC = 32,
    OST_VERTEX_ABRUPT = 64,
};

typedef struct {
    uint8_t *vertex_faults, *face_faults;
    bool *stray_joints;
    double paired;   /* The share of triangles that make a quad with a neighbour. */
    double evenness; /* The mean, over nodes, of the shortest edge over the longest. */
} ost_inspection;

/* `weights` is tidy, and fits the mesh and the skeleton. The result's arrays belong to `memory`. */
OST_MUST_USE ost_status ost_inspect(const ost_mesh *mesh, const ost_weights *weights,
                                    const ost_skeleton *skeleton, ost_inspection *found,
                                    ost_memory *memory, ost_error *error);
