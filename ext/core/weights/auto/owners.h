/* Finds the bone that owns each node: the nearest bone that is behind the node's surface and
 * visible from it. */
#pragma once
#include "base/progress.h"
#include "weights/auto/bones.h"
#include "weights/auto/visibility.h"

enum { OST_MOST_OWNERS = 4 };

/* The bones that own one node. Bones at nearly equal distances share it, so that a tiny move never
 * flips the result. */
typedef struct {
    int32_t bones[OST_MOST_OWNERS]; /* The owning bones, nearest first. */
    /* Each bone's fraction of the node. They sum to 1, with 0 in an unused slot. */
    float fractions[OST_MOST_OWNERS];
    /* The distance to the first bone, lengthened where the node's normal points towards it. */
    float distance;
    bool hidden; /* No nearby bone is visible, so the owners are simply the nearest bones. */
} ost_ownership;

/* Bones that may not own certain nodes. Each node must be left some bone. */
typedef struct {
    const bool *barred; /* By set, then by bone: the bone is barred. NULL if no bone is. */
    const int32_t *set; /* By node: which set of barred bones applies to it. */
    int32_t set_count;
} ost_bars;

enum { OST_CACHED_RAYS = 4 };

typedef struct {
    ost_vec3 target;
    bool knows_clear, clear, knows_visible, visible;
} ost_cached_ray;

/* A cache of a node's latest visibility rays. Most bones do not move between two searches. */
typedef struct {
    ost_cached_ray kept[OST_CACHED_RAYS];
    int32_t count;
} ost_ray_cache;

typedef struct {
    /* The caller sets these four fields, and ost_prepare_search sets the rest. */
    ost_surface *surface;
    const ost_visibility *visibility;
    const ost_bones *bones;
    ost_bars bars;

    int32_t *nodes; /* Every node, ordered so that nearby nodes are together. */
    ost_vec3 *normals;
    ost_ray_cache *ray_caches; /* By node: its cached rays. NULL on a large surface. */
} ost_owner_search;

/* Fills in the search's `nodes`, `normals` and `ray_caches`, and marks flipped faces on the
 * surface. `nodes` and `ray_caches` are temporaries of `memory`; `normals` is kept. */
OST_MUST_USE ost_status ost_prepare_search(ost_owner_search *shared, ost_memory *memory);

/* Finds the owners of the `count` listed nodes, which is fastest if nearby nodes are listed
 * together. `owners` is indexed by node. */
OST_MUST_USE ost_status ost_find_owners(const ost_owner_search *shared, const int32_t *nodes,
                                        int32_t count, ost_ownership *owners,
                                        ost_progress *progress, ost_memory *memory);
