/* What heat diffusion proposes, and what was learned about the character on the way. */
#pragma once
#include "geom/joint_roles.h"
#include "geom/shells.h"
#include "sparse/pieces.h"
#include "weights/auto/owners.h"
#include "weights/follow.h"
#include "weights/ties.h"

/* The radius of a small shell, such as a row of teeth: 7 cm on a human. */
#define OST_SMALL_SHELL 0.05

typedef struct {
    const ost_skeleton *skeleton;
    const uint8_t *roles; /* By joint. */
    ost_surface *surface;
    ost_bones *bones;
    ost_bars bars;
    ost_visibility visibility;
    ost_symmetric matrix;    /* Of the heat equation: the Laplacian, but for its diagonal. */
    ost_pieces *plan;        /* The ordering of that matrix, which the finish may use again. */
    ost_memory *plan_memory; /* Holds the plan alone, so that it can be released early. */

    /* By node. */
    const bool *fixed; /* The heat equation holds its row as it is. May be NULL. */
    double *areas;
    ost_vec3 *normals; /* Outward. */
    ost_ownership *owners;

    /* By shell. */
    ost_shell *shells;
    uint8_t *kinds; /* An ost_kind. */
    bool *chosen;   /* The caller gave that kind. */
    bool *wraps;    /* It goes around some bone, as skin and garments do. */
    int32_t *eyes;  /* The joint whose eyeball it is part of, or -1. */

    ost_bvh wrapping; /* Of the shells that wrap; empty if there is only one shell. */
    ost_ties ties;
    ost_node_weights heat;    /* As the heat equation left them. */
    ost_node_weights weights; /* The same, but shells that are not skin have followed the skin. */
} ost_proposal;

/* Whether the shell is a part such as long hair or a cape: it is large, and goes around no bone. */
static inline bool ost_is_large_loose_shell(const ost_proposal *proposal, int32_t shell)
{
    return proposal->surface->shell_count > 1 && !proposal->wraps[shell] &&
           proposal->shells[shell].radius > OST_SMALL_SHELL;
}

/* Whether that deforming joint is locked on the node's mesh. */
static inline bool ost_is_barred(const ost_proposal *proposal, int32_t node, int32_t joint)
{
    const ost_bones *bones = proposal->bones;
    ost_bars bars = proposal->bars;
    return bars.barred &&
           bars.barred[(int64_t)bars.set[node] * bones->count + bones->of_joint[joint]];
}
