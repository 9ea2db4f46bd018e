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

/* Goes by position alone, so the two sides may be cut into triangles differently.
 *   plane      in the mesh's space
 *   lopsided   NULL; or caller-owned and zeroed, by shell, to give up on a shell at the first node
 *              that has no image, and mark it
 *   partners   caller-owned, by node: its image, itself on the plane, or -1. Pairs are mutual. */
OST_MUST_USE ost_status ost_find_partners(const ost_surface *surface, ost_plane plane,
                                          bool *lopsided, int32_t *partners, ost_memory *memory);

/* The same for a mesh, which it checks. `images` is caller-owned, by vertex: a vertex at its image,
 * or -1. Twins across a seam get the same one. */
OST_MUST_USE ost_status ost_find_images(const ost_mesh *mesh, ost_plane plane, int32_t *images,
                                        ost_memory *memory, ost_error *error);
