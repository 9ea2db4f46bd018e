/* The proposal: the weights from heat diffusion,
 * and what was measured of the character on the way. */
#pragma once
#include "geom/joint_roles.h"
#include "geom/shell_size.h"
#include "sparse/subdomains.h"
#include "weights/auto/owners.h"
#include "weights/follow.h"
#include "weights/ties.h"

typedef struct {
    const ost_skeleton *skeleton;
    const uint8_t *roles; /* By joint: its role, from geom/joint_roles.h. */
    ost_surface *surface;
    ost_bones *bones;
    ost_bars bars;
    ost_visibility visibility;
    /* The heat equation's matrix, which differs from the Laplacian only on its diagonal. */
    ost_symmetric matrix;
    /* The ordering of `matrix`, which the final diffusion step may use again. */
    ost_subdomains *plan;
    ost_memory *plan_memory; /* This memory holds only `plan`, so it can be released early. */

    /* The next four arrays are by node. */
    const bool *fixed; /* The heat equation keeps the node's existing row. May be NULL. */
    double *areas;
    ost_vec3 *normals; /* The node's outward normal. */
    ost_ownership *owners;

    /* The next five arrays are by shell. */
    ost_shell *shells;
    uint8_t *kinds; /* The shell's ost_kind. */
    bool *chosen;   /* The caller chose the shell's kind. */
    bool *wraps;    /* The shell goes around some bone, as skin and garments do. */
    int32_t *eyes;  /* The joint whose eyeball the shell is part of, or -1. */

    /* The BVH of the shells that wrap a bone; empty if there is only one shell. */
    ost_bvh wrapping;
    bool has_ties; /* The caller sets whether the ties are to be found. */
    ost_ties ties;
    ost_node_weights heat; /* The solution of the heat equation. */
    /* A copy of `heat`, in which the shells that are not skin follow the skin. */
    ost_node_weights weights;
} ost_proposal;

/* Whether the shell is a part such as long hair or a cape: it is large, and goes around no bone. */
static inline bool ost_is_large_loose_shell(const ost_proposal *proposal, int32_t shell)
{
    return proposal->surface->shell_count > 1 && !proposal->wraps[shell] &&
           !ost_is_small_radius(proposal->shells[shell].radius);
}

/* Whether `joint`, which must deform, is locked on the node's mesh. */
static inline bool ost_is_barred(const ost_proposal *proposal, int32_t node, int32_t joint)
{
    const ost_bones *bones = proposal->bones;
    ost_bars bars = proposal->bars;
    return bars.barred &&
           bars.barred[(int64_t)bars.set[node] * bones->count + bones->of_joint[joint]];
}
