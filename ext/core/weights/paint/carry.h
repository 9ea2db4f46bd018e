/* Carries a stroke from the surface that it marks to the shells that are attached there.
 *
 * A mark has an influence f, which is 1 on the marked nodes, and fades to 0 at the mark's reach. An
 * attached node with the row w keeps the fraction 1 - f of its difference
 * from the surface under it:
 *
 *     w' = c' + (1 - f') / (1 - f) (w - c)
 *
 * where c is that surface's row, smoothed over the gap, and a prime means after the stroke. So many
 * small strokes give what one large stroke gives. A bar removes only the barred joints' part of the
 * difference. A rigid shell goes wholly to one joint, or stays as it is. */
#pragma once
#include "weights/paint/paint.h"

/* The influence of the marks, by node. An attached node inherits the influence at its anchor. */
typedef struct {
    /* The influence of assignments and fixed weights, before and after the stroke. */
    float *before, *after;
    float *of_bar; /* The influence of the bar that is marked on the node given in `bar`. */
    int32_t *bar;
} ost_mark_influence;

typedef struct {
    /* The caller sets these five fields once, for all the layers of a stroke. */
    const ost_paint_state *paint_state;
    const ost_stroke *stroke;
    const ost_node_weights *before; /* The weights before the stroke, or its base if it has one. */
    /* The current weights, in which the earlier layers are already painted. */
    const ost_node_weights *after;
    ost_memory *memory; /* This memory lasts as long as the stroke. */

    ost_mark_influence influence; /* The influence is measured when a layer first needs it. */
} ost_carry;

/* Carries the stroke to one layer, and replaces rows of that layer's shells, whatever marks they
 * have of their own.
 *   region    by node: the stroke has reached it. Gains the nodes that the stroke is carried to.
 *   weights   holds the layer's rows as the carry's `before` has them */
OST_MUST_USE ost_status ost_carry_to_layer(ost_carry *carry, int layer, bool *region,
                                           ost_node_weights *weights, ost_progress *progress,
                                           ost_memory *memory, ost_error *error);
