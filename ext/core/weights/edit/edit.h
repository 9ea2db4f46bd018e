/* Tools that change weights. Each keeps sums at 1, twins across a seam alike, and locked joints as
 * they are. */
#pragma once
#include "base/progress.h"
#include "geom/rows.h"
#include "geom/skeleton.h"
#include "geom/symmetry.h"

typedef struct {
    ost_weights weights; /* Tidy. */
    const bool *locked;  /* By joint. */
    const bool *chosen;  /* By vertex. Only these change, and their twins. */
    int32_t limit;       /* Of influences. A vertex keeps its locked ones, and one more. */
    ost_weights result;  /* Caller-owned; wider than `weights`, and than the limit. */

    /* For the brush, whose meshes may differ in their locks: by vertex, which row of `locked` is
     * its own. NULL where there is one row. */
    const int32_t *lock_rows;
} ost_edit;

/* ---- On a surface (edit_surface.c, limit.c) ---- */

/* One implicit step of diffusion, (M + radius^2 L) w' = M w, so density does not matter. */
OST_MUST_USE ost_status ost_smooth_weights(const ost_edit *edit, const ost_mesh *mesh,
                                           double radius, ost_progress *progress,
                                           ost_memory *memory, ost_error *error);

typedef struct {
    ost_plane plane;
    const int32_t *images; /* By joint. */
    int source;            /* 1 or -1 for the side that the normal points to or from; 0 for both. */
    bool *unpaired;        /* Caller-owned, by vertex: it should have changed, but has no image. */
} ost_mirroring;

OST_MUST_USE ost_status ost_mirror_weights(const ost_edit *edit, const ost_mesh *mesh,
                                           const ost_mirroring *mirroring, ost_memory *memory,
                                           ost_error *error);

/* Limits the influences, and spreads the loss over the neighbours, so that there is no step.
 * Symmetric weights stay so. */
OST_MUST_USE ost_status ost_limit_weights(const ost_edit *edit, const ost_mesh *mesh,
                                          const ost_skeleton *skeleton, ost_memory *memory,
                                          ost_error *error);

/* ---- Row by row (edit.c) ---- */

/* Drops weights under the threshold, but never the heaviest that is not locked. */
OST_MUST_USE ost_status ost_prune_weights(const ost_edit *edit, double threshold,
                                          ost_memory *memory, ost_error *error);

/* Rounds to multiples of 1 / total. Where locked weights are not multiples, the heaviest
 * unlocked one makes up the difference. */
OST_MUST_USE ost_status ost_round_weights(const ost_edit *edit, int32_t total, ost_memory *memory,
                                          ost_error *error);

/* Scales rows to sum to 1. They need only be sorted and name each joint once. Locked weights are
 * scaled only if they sum to over 1, or if there are no others. */
OST_MUST_USE ost_status ost_normalize_weights(const ost_edit *edit, ost_memory *memory,
                                              ost_error *error);

/* ---- For the tools themselves ---- */

/* Checks the weights, and finds the mean row of each node's vertices.
 *   left_out   by joint, or NULL */
OST_MUST_USE ost_status ost_rows_of_nodes(const ost_surface *surface, const ost_weights *weights,
                                          const bool *left_out, ost_node_weights *rows,
                                          ost_memory *memory, ost_error *error);

typedef struct {
    ost_surface surface;
    ost_node_weights rows;
    bool *chosen; /* By node. */
} ost_edited_surface;

/* Checks the mesh and the weights, and puts them by node. `left_out` is as above. */
OST_MUST_USE ost_status ost_begin_edit(const ost_edit *edit, const ost_mesh *mesh,
                                       const bool *left_out, ost_edited_surface *edited,
                                       ost_memory *memory, ost_error *error);

/* Writes a vertex of the result: its locked weights, and the rest from `fresh`, scaled to what they
 * leave. If `fresh` has no unlocked weight, the vertex keeps its row.
 *   space   room for `fresh` and a row of the weights */
void ost_store_around_locks(const ost_edit *edit, int32_t vertex, ost_row fresh,
                            ost_influence *space);

/* Writes the whole result, from `rows` where `changed`, which is by node. */
OST_MUST_USE ost_status ost_store_edit(const ost_edit *edit, const ost_surface *surface,
                                       const ost_node_weights *rows, const bool *changed,
                                       ost_memory *memory);
