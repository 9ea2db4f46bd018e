/* A tree of curves along the middle of the shape, after TEASAR (Sato et al. 2000).
 *
 * Paths are shortest under a cost that falls with depth, so they keep to the middle. The tree grows
 * by the path to the voxel that lies farthest beyond its reach, until none lies far enough. */
#pragma once
#include "placement/proxy.h"

enum { OST_MAX_BRANCHES = 64 };

typedef struct {
    /* The caller sets these. The tree grows from the seeds, which are points along the bones that
     * are known already, or from the deepest point of the largest part if none of them is in it. */
    const ost_vec3 *seeds;
    int32_t seed_count;
    double shortest_branch; /* How far a branch must stick out, in the proxy's frame. */

    /* The nodes are a voxel apart, and each branch is a run of them from its base to its tip. */
    int32_t count;
    ost_vec3 *points;
    double *radii;
    int32_t *parents; /* By node: an earlier node, or -1 for a root. Each seed is a root. */
} ost_curve_skeleton;

/* Fills in the nodes, which are kept in `memory`. */
OST_MUST_USE ost_status ost_trace_curve_skeleton(const ost_proxy *proxy, ost_curve_skeleton *tree,
                                                 ost_memory *memory, ost_error *error);
