/* A wrap deformer: transfers the displacements of a source mesh to a target that lies on the source
 * or grows from it.
 *
 * Each node of the target is bound to its nearest point on the source, which gives it an affine
 * displacement: the source's translation and rotation there. A spring draws the node to that
 * displacement, and is stiff where the two meshes touch and face the same way. A screened Poisson
 * solve inpaints the rest, so a lash follows its root, and one lip does not follow the other. */
#pragma once
#include "geom/polyharmonic.h"
#include "geom/surface_point.h"

/* A wrap is only read once it is built. It has a binding for each member of `patch`, and then one
 * for each loose vertex of the target. */
typedef struct {
    ost_surface source, target;
    int32_t source_vertices, target_vertices;
    ost_vec3 *normals; /* By node of the source. */
    ost_patch patch;
    ost_polyharmonic system;
    int32_t *binding;                  /* By vertex of the target: the index of its binding. */
    ost_surface_point *surface_points; /* By binding: the nearest point of the source. */
    ost_vec3 *points;                  /* By binding: the target's point, in the source's frame. */
    double least_gap; /* The least distance between the meshes, in their own units. */
} ost_wrap;

/* Checks both meshes, and binds the target to the source.
 * The arrays of `wrap` are kept in `memory`. */
OST_MUST_USE ost_status ost_build_wrap(const ost_mesh *source, const ost_mesh *target,
                                       ost_wrap *wrap, ost_progress *progress, ost_memory *memory,
                                       ost_error *error);

/* Transfers `displacements`, by vertex of the source, to `transferred`, which is caller-owned and
 * by vertex of the target. */
OST_MUST_USE ost_status ost_apply_wrap(const ost_wrap *wrap, const ost_vec3 *displacements,
                                       ost_vec3 *transferred, ost_memory *memory, ost_error *error);
