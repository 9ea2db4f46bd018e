/* The vertices that a deformation holds, as constraints on slots. */
#pragma once
#include "deform/riders.h"
#include "geom/symmetry.h"

/* A slot moves by `weight` of a handle's displacement, or of its mirror image. */
typedef struct {
    int32_t slot, handle;
    float weight;
    bool mirrored;
} ost_grip;

typedef struct {
    int32_t count;
    int32_t *vertices;
    int32_t *leader; /* By handle: the first one on the same slot. */
    int32_t grip_count;
    ost_grip *grips;
    bool *pinned;      /* By slot. */
    ost_vec3 normal;   /* Of the mirror. */
    int32_t *partners; /* By node; NULL with no mirror. */
} ost_handles;

/* Checks and copies the `count` vertices. `mirror` may be NULL. */
OST_MUST_USE ost_status ost_find_handles(const ost_surface *surface, const ost_slots *slots,
                                         int32_t vertex_count, const int32_t *vertices,
                                         int32_t count, const ost_plane *mirror,
                                         ost_handles *handles, ost_memory *memory,
                                         ost_error *error);

/* Writes the pinned slots of `moves`, which are zero before. Rejects two handles that are one point
 * of the surface and are pulled apart.
 *   shifts   by handle: its displacement, in the surface's frame */
OST_MUST_USE ost_status ost_move_handles(const ost_handles *handles, const ost_vec3 *shifts,
                                         ost_quad *moves, ost_error *error);
