/* Pairs the nodes of a surface with their mirror images. */
#pragma once
#include "geom/surface.h"

typedef struct {
    ost_vec3 point, normal; /* The normal has length 1. */
} ost_plane;

static inline ost_vec3 ost_reflect(ost_vec3 direction, ost_vec3 normal)
{
    return ost_add_scaled(direction, normal, -2 * ost_dot(direction, normal));
}

/* Finds each node's mirror image. Nodes are matched by position alone, so the two sides may be
 * triangulated differently.
 *   plane        in the mesh's space
 *   asymmetric   NULL; or caller-owned and zeroed, by shell: set at the shell's first node that has
 *                no image, after which the shell's other nodes are skipped
 *   partners     caller-owned, by node: its image, itself on the plane, or -1. Pairs are mutual. */
OST_MUST_USE ost_status ost_find_partners(const ost_surface *surface, ost_plane plane,
                                          bool *asymmetric, int32_t *partners, ost_memory *memory);

/* Checks a mesh, and finds each vertex's mirror image. `images` is caller-owned, by vertex: a
 * vertex at its image, or -1. Vertices that are welded together get the same image. */
OST_MUST_USE ost_status ost_find_images(const ost_mesh *mesh, ost_plane plane, int32_t *images,
                                        ost_memory *memory, ost_error *error);
