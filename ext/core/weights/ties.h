/* Ties: the places where a surface touches itself, at which two parts may have to move together. */
#pragma once
#include "base/progress.h"
#include "geom/surface_point.h"

/* The longest tie, in the surface's frame: 1.4 cm on a human, and twice that from an open rim. */
#define OST_TIE_REACH 0.01
#define OST_RIM_TIE_REACH 0.02

typedef struct {
    int32_t node;
    /* The corners of the triangle that the node touches, nearest first. */
    int32_t corners[3];
    float barycentric[3];
    float gap; /* The distance from the node to the triangle. */
    bool rim;  /* The node is on an open edge. */
    /* From 0 to 1: how firmly the node is to stay with the triangle. The caller sets it. */
    float strength;
} ost_tie;

/* A list of ties, in the order of their nodes, with at most one for each node. */
typedef struct {
    int32_t count;
    ost_tie *items;
} ost_ties;

/* Ties each node to the nearest other shell that it touches. A node on an open rim may instead be
 * tied to the surface just over or under it, even on its own shell. Elsewhere a shell is never tied
 * to itself, so fingers, legs and lips that lie close are left free.
 *   bvh       the BVH of the whole surface, grouped by shell
 *   normals   by node, facing either way */
OST_MUST_USE ost_status ost_find_ties(const ost_surface *surface, const ost_bvh *bvh,
                                      const ost_vec3 *normals, ost_ties *ties,
                                      ost_progress *progress, ost_memory *memory);
