/* Probes: a bounded sample of a surface's nodes,
 * with the surfaces that touch or cover each at rest. */
#pragma once
#include "geom/bvh.h"
#include "weights/edit/motion_skin.h"

enum { OST_PROBE_RAYS = 32, OST_PROBE_COVERS = 8, OST_PROBE_RAY_STEPS = 2000 };

typedef struct {
    int32_t triangle; /* The triangle that was hit, or -1 for none. */
    int32_t node;     /* The triangle's corner that is nearest to the hit. */
    double distance;
} ost_probe_hit;

typedef struct {
    int32_t node;
    bool hidden;
    /* The surface that the probe should stay on. A probe has one only if most of its rim or its
     * shell lies on another surface. */
    ost_probe_hit contact;
    /* For a hidden probe, the nearest hit on another shell in each octant. */
    ost_probe_hit covers[OST_PROBE_COVERS];
} ost_probe;

typedef struct {
    int32_t count;
    ost_probe *items;
    ost_groups by_shell;
    int32_t *of_node; /* By node: the probe that stands for it, or -1. */
    int32_t *rims;    /* By node: its loop of open edges, or -1. */
    /* The rays' directions, in a node's tangent frame. */
    ost_vec3 directions[OST_PROBE_RAYS];
} ost_probes;

/* Chooses the probes, and finds what touches and covers each. `probes->by_shell` is a temporary of
 * `memory`; the other arrays are kept. */
OST_MUST_USE ost_status ost_place_probes(const ost_moving_skin *skin, ost_probes *probes,
                                         ost_memory *memory);

/* Whether `least` or more of the rays from the node escape the surface. About half do from a node
 * in the open. `bvh` holds the surface, in any pose. */
bool ost_is_exposed(const ost_moving_skin *skin, const ost_probes *probes, const ost_bvh *bvh,
                    int32_t node, int least);
