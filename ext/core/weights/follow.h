/* Weights for shells that take them from another surface, not from the bones. */
#pragma once
#include "base/progress.h"
#include "geom/bvh.h"
#include "geom/rows.h"
#include "geom/surface.h"

/* How a shell gets its weights. */
typedef enum {
    OST_KIND_AUTOMATIC,
    OST_KIND_SKIN,    /* From the bones. */
    OST_KIND_RIGID,   /* Wholly from one joint. */
    OST_KIND_FOLLOWS, /* From what is under it. */
    OST_KIND_HANGS,   /* From where it is attached. */
} ost_kind;

typedef struct {
    const ost_surface *surface;
    const bool *carries, *rides; /* By shell: it gives weights, or takes them. Never both. */
    const uint8_t *kinds;        /* By shell. One that takes weights follows, unless it hangs. */
    const bool *fixed;           /* By node, or NULL: these keep their rows. */
    /* The following shells have rows from the bones, and keep them where the nearest surface has
     * none of their main joint: that surface is the other leg, or the body ends there. */
    bool wary;
    const ost_bvh *seating; /* The hierarchy of the shells that carry, or NULL to build it. */
} ost_following;

/* Replaces the rows of the shells that take weights. Does nothing if no shell carries. */
OST_MUST_USE ost_status ost_follow(const ost_following *following, ost_node_weights *weights,
                                   ost_progress *progress, ost_memory *memory, ost_error *error);

/* A node at this gap or less touches a surface, if the least gap of its shell is `least`. */
static inline double ost_contact_gap(double least)
{
    return 1.5 * least + 0.003;
}

/* The stiffness of the spring from a node to the surface `gap` away, which smooths that surface's
 * weights over about the gap. A shell that `hangs` has springs only where it touches. */
static inline double ost_attachment_stiffness(double gap, double least, bool hangs)
{
    double held = hangs ? ost_clamp(4 * (1 - gap / ost_contact_gap(least)), 0, 1) : 1;
    gap = ost_clamp(gap, 1e-3, 0.3);
    return held / (gap * gap);
}
