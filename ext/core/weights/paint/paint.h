/* Painting with marks: constraints that a rigger puts on a few vertices, which the heat equation
 * then spreads.
 *
 * marks.c spreads marks over their own shell. carry.c passes the result on to the shells that lie
 * on that shell or hang from it, which attachments.c finds. */
#pragma once
#include "base/progress.h"
#include "geom/patch.h"
#include "geom/rows.h"
#include "weights/auto/owners.h"
#include "weights/follow.h"

/* Marks, as a sparse matrix of vertices by joints. A value above 0 fixes that weight, 0 bars the
 * joint, and -1 assigns the vertex to the joint. */
typedef ost_entries ost_marks;

typedef struct ost_attachments ost_attachments;

typedef struct {
    /* The caller sets these six fields, and ost_prepare_paint_state sets the rest. */
    const ost_surface *surface;
    const ost_bones *bones;
    const ost_ownership *owners;
    const int32_t *owner_row; /* By node: its index in `owners`. NULL if that is the node itself. */
    const uint8_t *kinds;     /* By shell: its ost_kind. */
    const int32_t *eyes;      /* By shell: the joint whose eyeball it is part of, or -1. */

    ost_patch graph; /* The whole surface as one patch, for shortest paths along its edges. */
    float *cost_per_length; /* By node: what a unit of length costs towards the reach of a mark. */
    ost_attachments *attachments;
} ost_paint_state;

static inline const ost_ownership *ost_owner_of(const ost_paint_state *state, int32_t node)
{
    return &state->owners[state->owner_row ? state->owner_row[node] : node];
}

OST_MUST_USE ost_status ost_prepare_paint_state(ost_paint_state *paint_state, ost_memory *memory);

/* Checks the marks, and puts them in rows by node.
 * Marks on vertices that are on no face are left out. */
OST_MUST_USE ost_status ost_read_marks(const ost_marks *marks, int32_t vertex_count,
                                       const ost_surface *surface, const ost_bones *bones,
                                       ost_node_weights *by_node, ost_memory *memory,
                                       ost_error *error);

typedef struct {
    const ost_node_weights *marks;
    const bool *seeds; /* By node: its marks are new, or have been erased. */
    const bool *fixed; /* By node, or NULL: it keeps its row, whether it is marked or not. */
    /* For an erasing stroke, the weights with no marks in them.
     * NULL builds on the current weights. */
    const ost_node_weights *base;
    bool *changed; /* By node, or NULL: is set where the row is replaced. */
} ost_stroke;

/* Applies a stroke: solves again around its seeds, and on the shells that are attached there. */
OST_MUST_USE ost_status ost_paint(const ost_paint_state *paint_state, const ost_stroke *stroke,
                                  ost_node_weights *weights, ost_progress *progress,
                                  ost_memory *memory, ost_error *error);
