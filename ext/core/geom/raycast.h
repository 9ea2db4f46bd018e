/* Where rays first meet a mesh. */
#pragma once
#include "base/memory.h"
#include "geom/mesh.h"

typedef struct {
    int32_t count;
    const ost_vec3 *from, *to;
    /* Caller-owned, by ray: the fraction of the ray at its first hit,
     * or infinity if it misses. */
    double *fractions;
    /* Caller-owned, by ray: the unit normal at the hit, facing the ray, or 0 if the ray misses. */
    ost_vec3 *normals;
} ost_rays;

OST_MUST_USE ost_status ost_cast_rays(const ost_mesh *mesh, const ost_rays *rays,
                                      ost_memory *memory, ost_error *error);

/* Measures how far each point is from the mesh, into caller-owned `distances`. They are infinite if
 * the mesh has no face. */
OST_MUST_USE ost_status ost_measure_distances(const ost_mesh *mesh, const ost_vec3 *points,
                                              int32_t count, double *distances, ost_memory *memory,
                                              ost_error *error);
