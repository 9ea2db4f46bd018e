/* Finds the shells that are balls or caps of balls, as eyeballs are. */
#pragma once
#include "geom/mesh.h"

#include "base/memory.h"

typedef struct {
    ost_vec3 centre;
    double radius;
    double coverage; /* The shell's area, as a fraction of the whole sphere's. */
    ost_vec3 middle; /* The shell's centroid. On a cap, it shows which way the cap faces. */
} ost_ball;

/* Fits a sphere to each shell that lies wholly within `reach` of `centre`, and lists those that fit
 * well. All lengths are in the mesh's units. `*balls` is kept in `memory`. */
OST_MUST_USE ost_status ost_find_balls(const ost_mesh *mesh, ost_vec3 centre, double reach,
                                       ost_ball **balls, int32_t *count, ost_memory *memory,
                                       ost_error *error);
