/* Tools that change weights. Each keeps sums at 1, welded vertices alike, and the weights of locked
 * joints as they are. */
#pragma once
#include "base/progress.h"
#include "geom/rows.h"
#include "geom/skeleton.h"
#include "geom/symmetry.h"

typedef struct {
    ost_weights weights; /* The weights to edit, with rows sorted and normalised. */
    const bool *locked;  /* By joint: its weights must not change. */
    const bool *chosen;  /* By vertex: it may change, along with the vertices welded to it. */
    /* The most influences on a vertex, which always keeps its locked ones and one more. */
    int32_t limit;
    /* The edited weights. Caller-owned, and wider than both `weights` and `limit`. */
    ost_weights result;

    /* By vertex: which row of `locked` applies to it, since the brush's meshes may differ in their
     * locks. NULL if `locked` has one row. */
    const int32_t *lock_rows;
} ost_edit;

/* ---- Tools that need the surface (edit_surface.c, limit.c) ---- */

/* Smooths by one implicit step of diffusion, (M + radius^2 L) w' = M w, so the mesh's density does
 * not matter. */
OST_MUST_USE ost_status ost_smooth_weights(const ost_edit *edit, const ost_mesh *mesh,
                                           double radius, ost_progress *progress,
                                           ost_memory *memory, ost_error *error);

typedef struct {
    ost_plane plane;
    const int32_t *images; /* By joint: its mirror image. */
    /* The side to copy from: 1 where the normal points, -1 the other, 0 their mean. */
    int source;
    /* Caller-owned, by vertex: it should have changed, but has no mirror image. */
    bool *unpaired;
} ost_mirroring;

OST_MUST_USE ost_status ost_mirror_weights(const ost_edit *edit, const ost_mesh *mesh,
                                           const ost_mirroring *options, ost_memory *memory,
                                           ost_error *error);

/* Limits the influences on each vertex, and spreads the change over its neighbours, so that there
 * is no step. Symmetric weights stay symmetric. */
OST_MUST_USE ost_status ost_limit_weights(const ost_edit *edit, const ost_mesh *mesh,
                                          const ost_skeleton *skeleton, ost_progress *progress,
                                          ost_memory *memory, ost_error *error);

/* ---- Tools that work row by row (edit.c) ---- */

/* Drops weights under the threshold, but never a vertex's heaviest unlocked weight. */
OST_MUST_USE ost_status ost_prune_weights(const ost_edit *edit, double threshold,
                                          ost_memory *memory, ost_error *error);

/* Rounds weights to multiples of 1 / total. Where locked weights are not such multiples, the
 * heaviest unlocked weight makes up the difference. */
OST_MUST_USE ost_status ost_round_weights(const ost_edit *edit, int32_t total, ost_memory *memory,
                                          ost_error *error);

/* Scales rows to sum to 1. The rows need only be sorted and name each joint once. Locked weights
 * are scaled only if they sum to over 1, or if the row has no others. */
OST_MUST_USE ost_status ost_normalize_weights(const ost_edit *edit, ost_memory *memory,
                                              ost_error *error);

/* ---- Helpers that the tools share ---- */

/* Checks the weights, and gives each node the mean row of its vertices.
 *   left_out   by joint, or NULL: the joints to omit from the rows */
OST_MUST_USE ost_status ost_rows_of_nodes(const ost_surface *surface, const ost_weights *weights,
                                          const bool *left_out, ost_node_weights *rows,
                                          ost_memory *memory, ost_error *error);

typedef struct {
    ost_surface surface;
    ost_node_weights rows;
    bool *chosen; /* By node: one of its vertices is chosen. */
} ost_edited_surface;

/* Checks the mesh and the weights, builds the surface,
 * and gives each node the mean row of its vertices.
 *   left_out   by joint, or NULL: the joints to omit from the rows */
OST_MUST_USE ost_status ost_begin_edit(const ost_edit *edit, const ost_mesh *mesh,
                                       const bool *left_out, ost_edited_surface *edited,
                                       ost_memory *memory, ost_error *error);

/* Writes one vertex of the result: its locked weights, and the unlocked weights of `fresh`, scaled
 * to fill the rest. If `fresh` has no unlocked weight, the vertex keeps its row.
 *   workspace   room for `fresh` and one row of the edit's weights */
void ost_store_around_locks(const ost_edit *edit, int32_t vertex, ost_row fresh,
                            ost_influence *workspace);

/* Writes the edit's whole result. The nodes that are `changed` take their weights from `rows`, and
 * the other nodes keep theirs. */
OST_MUST_USE ost_status ost_store_edit(const ost_edit *edit, const ost_surface *surface,
                                       const ost_node_weights *rows, const bool *changed,
                                       ost_memory *memory);
