/* Carries a stroke from the surface that it marks to the shells that are attached there.
 *
 * A mark has an influence f: 1 on the marked nodes, and fading to 0 at its reach. An attached node
 * keeps the share 1 - f of its difference from the surface under it:
 *
 *     w' = c' + (1 - f') / (1 - f) (w - c)
 *
 * where c is that surface's row, smoothed over the gap, and a prime means after the stroke. So many
 * small strokes give what one large stroke gives. A bar removes only the barred joints' part of the
 * difference. A rigid shell goes wholly to one joint, or stays as it is. */
#pragma once
#include "weights/paint/paint.h"

/* The influence of the marks, by node. An attached node inherits that at its anchor. */
typedef struct {
    float *before, *after; /* Of assignments and fixed weights. */
    float *of_bar;         /* Of the bar on the node `bar`. */
    int32_t *bar;
} ost_mark_influence;

typedef struct {
    /* Set these. They serve for all the layers of one stroke. */
    const ost_paint_state *paint_state;
    const ost_stroke *stroke;
    const ost_node_weights *before; /* The weights before the stroke, or its base if it has one. */
    const ost_node_weights *after;  /* The weights, with the earlier layers done. */
    ost_memory *memory;             /* Lasts as long as the stroke. */

    ost_mark_influence influence; /* Is measured when it is first needed. */
} ost_carry;

/* Replaces rows of one layer's shells, whatever marks they have of their own.
 *   region    by node: where the stroke has reached. Gains the nodes that it is carried to.
 *   weights   holds the layer's rows as `before` has them */
OST_MUST_USE ost_status ost_carry_to_layer(ost_carry *carry, int layer, bool *region,
                                           ost_node_weights *weights, ost_progress *progress,
                                           ost_memory *memory, ost_error *error);
