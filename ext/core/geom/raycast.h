/* Where rays first meet a mesh. */
#pragma once
#include "base/memory.h"
#include "geom/mesh.h"

typedef struct {
    int32_t count;
    const ost_vec3 *from, *to;
    double
        *fractions; /* Caller-owned: how far along each it met the mesh; infinite if it did not. */
    ost_vec3 *normals; /* Caller-owned: of length 1, facing the ray; 0 if it met nothing. */
} ost_rays;

OST_MUST_USE ost_status ost_cast_rays(const ost_mesh *mesh, const ost_rays *rays,
                                      ost_memory *memory, ost_error *error);

/* `gaps` is caller-owned: how far each point is from the mesh, or infinity if that has no face. */
OST_MUST_USE ost_status ost_measure_gaps(const ost_mesh *mesh, const ost_vec3 *points,
                                         int32_t count, double *gaps, ost_memory *memory,
                                         ost_error *error);
