/* Where a surface touches itself: the places at which two parts may have to move together. */
#pragma once
#include "base/progress.h"
#include "geom/surface_point.h"

/* In the surface's frame: 1.4 cm on a human, and twice that from an open rim. */
#define OST_TOUCHING 0.01
#define OST_TUCKED 0.02

typedef struct {
    int32_t node;
    int32_t corners[3]; /* Of the triangle that it touches, the nearest first. */
    float barycentric[3];
    float gap;  /* To that triangle. */
    bool rim;   /* The node is on an open edge. */
    float hold; /* From 0 to 1: how firmly the two are to stay together. The caller sets it. */
} ost_tie;

/* In the order of their nodes, and one at most for each. */
typedef struct {
    int32_t count;
    ost_tie *items;
} ost_ties;

/* Ties each node to the nearest other shell that it touches. A node on an open rim may instead be
 * tied to what lies just over or under it, even on its own shell. Elsewhere a shell is never tied
 * to itself, so fingers, legs and lips that lie close are left free.
 *   bvh       of the whole surface, grouped by shell
 *   normals   by node, facing either way */
OST_MUST_USE ost_status ost_find_ties(const ost_surface *surface, const ost_bvh *bvh,
                                      const ost_vec3 *normals, ost_ties *ties,
                                      ost_progress *progress, ost_memory *memory);

/* Sets `rim`, which is caller-owned and zeroed, for each node on an open edge. */
void ost_mark_rims(const ost_surface *surface, bool *rim);
