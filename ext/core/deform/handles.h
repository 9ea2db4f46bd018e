/* The handles of a deformation, as Dirichlet constraints on slots. */
#pragma once
#include "deform/attachments.h"
#include "geom/symmetry.h"

/* `slot` moves by `weight` times the displacement of `handle`, reflected if `mirrored`. */
typedef struct {
    int32_t slot, handle;
    float weight;
    bool mirrored;
} ost_handle_constraint;

typedef struct {
    int32_t count;
    int32_t *vertices;
    int32_t *leader; /* By handle: the first handle on the same slot. */
    int32_t constraint_count;
    ost_handle_constraint *constraints;
    bool *pinned;      /* By slot: whether a constraint holds it. */
    ost_vec3 normal;   /* The normal of the mirror plane. */
    int32_t *partners; /* By node: its mirror image, or -1. NULL if there is no mirror. */
} ost_handles;

/* Checks the `count` handle vertices, and fills in `handles` with arrays that are kept in `memory`.
 * `mirror` may be NULL. */
OST_MUST_USE ost_status ost_find_handles(const ost_surface *surface, const ost_slots *slots,
                                         int32_t vertex_count, const int32_t *vertices,
                                         int32_t count, const ost_plane *mirror,
                                         ost_handles *handles, ost_memory *memory,
                                         ost_error *error);

/* Writes the pinned slots of `displacements`, which must be zero on entry. Rejects two handles that
 * share a slot and have different targets.
 *   shifts   by handle: its displacement, in the surface's frame */
OST_MUST_USE ost_status ost_move_handles(const ost_handles *handles, const ost_vec3 *shifts,
                                         ost_vec4 *displacements, ost_error *error);
