/* A bounded sample of a surface's nodes, and what touches or covers each of them at rest. */
#pragma once
#include "geom/bvh.h"
#include "weights/edit/motion_skin.h"

enum { OST_PROBE_RAYS = 32, OST_PROBE_COVERS = 8, OST_PROBE_RAY_STEPS = 2000 };

typedef struct {
    int32_t triangle; /* -1 for none. */
    int32_t node;     /* Its corner nearest to the hit. */
    double distance;
} ost_probe_hit;

typedef struct {
    int32_t node;
    bool hidden;
    /* The surface that it should stay on. Only a rim or a layer that lies on another surface for
     * the most part has one. */
    ost_probe_hit contact;
    /* If it is hidden, the nearest other shell in each octant. */
    ost_probe_hit covers[OST_PROBE_COVERS];
} ost_probe;

typedef struct {
    int32_t count;
    ost_probe *items;
    ost_groups by_shell;
    int32_t *of_node;                    /* The probe that stands for it, or -1. */
    int32_t *rims;                       /* By node: its loop of open edges, or -1. */
    ost_vec3 directions[OST_PROBE_RAYS]; /* In a node's own frame. */
} ost_probes;

OST_MUST_USE ost_status ost_place_probes(const ost_moving_skin *skin, ost_probes *probes,
                                         ost_memory *memory);

/* Whether `least` or more of the rays from the node get away. `bvh` holds the surface in any pose.
 * A node in the open has about half of them free. */
bool ost_is_exposed(const ost_moving_skin *skin, const ost_probes *probes, const ost_bvh *bvh,
                    int32_t node, int least);
