/* Marks: what a rigger says of a few vertices, which the heat equation then spreads.
 *
 * marks.c spreads them over their own shell. carry.c passes the result on to the shells that lie on
 * that one or hang from it, which attachments.c finds. */
#pragma once
#include "base/progress.h"
#include "geom/patch.h"
#include "geom/rows.h"
#include "weights/auto/owners.h"
#include "weights/follow.h"

/* Entries of vertices by joints. A value above 0 fixes that weight, 0 bars the joint, and -1
 * assigns the vertex to it. */
typedef ost_entries ost_marks;

typedef struct ost_attachments ost_attachments;

typedef struct {
    /* Set these, then prepare. */
    const ost_surface *surface;
    const ost_bones *bones;
    const ost_ownership *owners;
    const uint8_t *kinds; /* By shell. */
    const int32_t *eyes;  /* By shell: the joint whose eyeball it is part of, or -1. */

    ost_patch graph; /* Of the whole surface. */
    float *paces;    /* By node: the cost of a unit of length, for the reach of a mark. */
    ost_attachments *attachments;
} ost_paint_state;

OST_MUST_USE ost_status ost_prepare_paint_state(ost_paint_state *paint_state, ost_memory *memory);

/* Checks the marks, and puts them in rows by node. Those on loose vertices are left out. */
OST_MUST_USE ost_status ost_read_marks(const ost_marks *marks, int32_t vertex_count,
                                       const ost_surface *surface, const ost_bones *bones,
                                       ost_node_weights *by_node, ost_memory *memory,
                                       ost_error *error);

typedef struct {
    const ost_node_weights *marks;
    const bool *seeds; /* By node: its marks are new, or have been erased. */
    const bool *fixed; /* By node, or NULL: these keep their rows, marked or not. */
    /* To erase, the weights with no marks in them. NULL builds on the weights as they are. */
    const ost_node_weights *base;
    bool *changed; /* By node, or NULL. Is set for each row that is replaced. */
} ost_stroke;

/* Solves around the seeds, and on the shells that are attached there. */
OST_MUST_USE ost_status ost_paint(const ost_paint_state *paint_state, const ost_stroke *stroke,
                                  ost_node_weights *weights, ost_progress *progress,
                                  ost_memory *memory, ost_error *error);
