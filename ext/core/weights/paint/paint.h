/* Marks: what a rigger says of a few vertices, which the heat equation then spreads.
 *
 * A marked node has just the weights that it was marked with. The nodes within half their own
 * bone's distance of it take their heat from the mark, unless it only fixes weights. All others
 * keep the heat that the base weights imply, so those change only by what diffuses to them. */
#pragma once
#include "base/progress.h"
#include "geom/patch.h"
#include "geom/rows.h"
#include "weights/auto/kinds.h"

/* Entries of vertices by joints. A value above 0 fixes that weight, 0 bars the joint, and -1 says
 * that the vertex belongs to it. */
typedef ost_entries ost_marks;

typedef struct {
    const ost_surface *surface;
    const ost_bones *bones;
    const ost_ownership *owners;
    const uint8_t *kinds; /* By shell. */
    ost_patch graph;      /* Of the whole surface. */
} ost_paint_state;

/* Set the rest first. */
OST_MUST_USE ost_status ost_prepare_paint_state(ost_paint_state *paint_state, ost_memory *memory);

/* Checks the marks, and puts them in rows by node. Those on loose vertices are left out. */
OST_MUST_USE ost_status ost_read_marks(const ost_marks *marks, int32_t vertex_count,
                                       const ost_surface *surface, const ost_bones *bones,
                                       ost_node_weights *by_node, ost_memory *memory,
                                       ost_error *error);

typedef struct {
    const ost_node_weights *marks;
    const bool *seeds;            /* By node. It solves around these. */
    const bool *fixed;            /* By node, or NULL: these keep their rows, marked or not. */
    const ost_node_weights *base; /* NULL for the weights as they are. */
    bool *changed;                /* By node, or NULL. Is set for each row that is replaced. */
} ost_stroke;

OST_MUST_USE ost_status ost_paint(const ost_paint_state *paint_state, const ost_stroke *stroke,
                                  ost_node_weights *weights, ost_progress *progress,
                                  ost_memory *memory, ost_error *error);
