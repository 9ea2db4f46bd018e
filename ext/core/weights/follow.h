/* Weights for shells that take them from another surface, and not from the bones. */
#pragma once
#include "base/progress.h"
#include "geom/bvh.h"
#include "geom/rows.h"
#include "geom/surface.h"
#include "weights/shell_policy.h"

typedef struct {
    const ost_surface *surface;
    /* By shell: it gives weights (a source), or takes them (a target). No shell does both. */
    const bool *is_source, *is_target;
    /* By shell: its ost_kind. A target follows, unless its kind hangs. */
    const uint8_t *kinds;
    const bool *fixed; /* By node, or NULL: it keeps its row. */
    /* The targets already have rows from the bones, and a node keeps its row where the nearest
     * source has no weight on its main joint: that source is the other leg,
     * or the body ends there. */
    bool keeps_own_joint;
    const ost_bvh *source_bvh; /* The BVH of the source shells, or NULL to have it built. */
} ost_follow_problem;

/* Replaces the rows of the target shells by smoothed rows of the nearest source. Does nothing if
 * there is no source. */
OST_MUST_USE ost_status ost_follow(const ost_follow_problem *problem, ost_node_weights *weights,
                                   ost_progress *progress, ost_memory *memory, ost_error *error);

/* Returns the widest gap at which a node touches a surface,
 * if the least gap of its shell is `least`. */
static inline double ost_contact_gap(double least)
{
    return 1.5 * least + 0.003;
}

/* Returns the stiffness of the spring from a node to the surface `gap` away, which smooths that
 * surface's weights over about the gap. `least` is the least gap of the node's shell. A shell that
 * `hangs` has springs only where it touches. */
static inline double ost_attachment_stiffness(double gap, double least, bool hangs)
{
    double held = hangs ? ost_clamp(4 * (1 - gap / ost_contact_gap(least)), 0, 1) : 1;
    gap = ost_clamp(gap, 1e-3, 0.3);
    return held / (gap * gap);
}
