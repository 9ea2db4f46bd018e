/* Keeps together the parts of the target that touch: layers of cloth, linings, straps, and a rim
 * that is tucked into a sleeve. Parts that only lie close, over different limbs, are left free. */
#pragma once
#include "base/progress.h"
#include "geom/bvh.h"
#include "geom/rows.h"
#include "geom/surface.h"

typedef struct {
    const ost_surface *surface;
    const ost_bvh *bvh;             /* The BVH of the whole surface, grouped by shell. */
    const ost_vec3 *normals;        /* By node: its outward normal. */
    const ost_vec3 *source_normals; /* By node: the source's normal at the nearest point. */
    /* By node: it keeps its row, and the nodes tied to it move towards that row. */
    const bool *pinned;
} ost_layers;

/* Ties the touching parts, and smooths their rows together. Sets `*changed` to whether anything was
 * tied. The new rows are not sorted. */
OST_MUST_USE ost_status ost_tie_layers(const ost_layers *layers, ost_node_weights *rows,
                                       bool *changed, ost_progress *progress, ost_memory *memory,
                                       ost_error *error);
