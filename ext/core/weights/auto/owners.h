/* Which bone owns each node: the nearest that the node faces away from and can see. */
#pragma once
#include "base/progress.h"
#include "weights/auto/bones.h"
#include "weights/auto/visibility.h"

enum { OST_MOST_OWNERS = 4 };

/* Bones that are nearly tied share the node, so that a hair's move never flips the result. */
typedef struct {
    int32_t bones[OST_MOST_OWNERS]; /* The nearest first. */
    float shares[OST_MOST_OWNERS];  /* They sum to 1; 0 in an unused slot. */
    float distance;                 /* To the first; longer where the node faces towards it. */
    bool hidden;                    /* No near bone is visible, so these are just the nearest. */
} ost_ownership;

/* Bones that may not own certain nodes. Each node must be left some bone. */
typedef struct {
    const bool *barred; /* By set, then by bone; NULL if none is. */
    const int32_t *set; /* By node. */
    int32_t set_count;
} ost_bars;

enum { OST_KEPT_VIEWS = 4 };

typedef struct {
    ost_vec3 target;
    bool knows_clear, clear, knows_seen, seen;
} ost_view;

/* A node's latest rays. Most bones lie as they did when it was last searched. */
typedef struct {
    ost_view kept[OST_KEPT_VIEWS];
    int32_t count;
} ost_views;

typedef struct {
    /* Set these, then prepare. */
    ost_surface *surface;
    const ost_visibility *visibility;
    const ost_bones *bones;
    ost_bars bars;

    int32_t *nodes; /* All of them, with near ones together. */
    ost_vec3 *normals;
    ost_views *views; /* By node, or NULL. */
} ost_owner_search;

/* The arrays are temporaries, but for the normals. Marks flipped faces on the surface. */
OST_MUST_USE ost_status ost_prepare_search(ost_owner_search *shared, ost_memory *memory);

/* For `count` of the nodes; it is quickest with near ones together. `owners` is by node. */
OST_MUST_USE ost_status ost_find_owners(const ost_owner_search *shared, const int32_t *nodes,
                                        int32_t count, ost_ownership *owners,
                                        ost_progress *progress, ost_memory *memory);
