/* Spreads marks over the shell that they are on.
 *
 * An assigned or fixed node has just the weights that it was marked with. The nodes near an
 * assignment, which it claims, take their heat from it. All other nodes keep the heat that the base
 * weights imply, so they change only by what diffuses to them. Bars are then applied to that result
 * in the same way, so a bar constrains its own joints and no others. */
#pragma once
#include "weights/paint/paint.h"

/* A mark is the source of heat for the surface within OST_MARK_CLAIM, and changes the surface
 * within OST_MARK_REACH. Both are multiples of the distance to the bone; a change fades by a factor
 * of e over half of that distance. */
#define OST_MARK_CLAIM 0.5
#define OST_MARK_REACH 2.0

typedef enum { OST_UNMARKED, OST_MARK_BARS, OST_MARK_FIXES, OST_MARK_ASSIGNS } ost_mark_type;

static inline bool ost_is_fixed(const ost_stroke *stroke, int32_t node)
{
    return stroke->fixed && stroke->fixed[node];
}

/* Returns the type of the strongest of the node's marks. A node that the stroke holds fixed counts
 * as unmarked. */
ost_mark_type ost_mark_at(const ost_stroke *stroke, int32_t node);

static inline bool ost_names_joint(ost_row mark, int32_t joint)
{
    for (int32_t i = 0; i < mark.count; i++) {
        if (mark.items[i].joint == joint)
            return true;
    }
    return false;
}

static inline double ost_bone_distance(const ost_paint_state *paint_state, int32_t node)
{
    return ost_clamp(ost_owner_of(paint_state, node)->distance, 1e-4, 1);
}

/* Applies the marks within `region`, which is by node, and changes nothing outside it. The stroke's
 * seeds are not read. */
OST_MUST_USE ost_status ost_apply_marks(const ost_paint_state *paint_state,
                                        const ost_stroke *stroke, const bool *region,
                                        ost_node_weights *weights, ost_progress *progress,
                                        ost_memory *memory, ost_error *error);
