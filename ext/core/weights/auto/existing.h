/* Weighting a mesh again while part of its weights stays: some vertices, or some joints. */
#pragma once
#include "geom/influences.h"
#include "sparse/entries.h"
#include "weights/auto/owners.h"

/* What becomes of a joint's weights. */
typedef enum {
    OST_EXISTING_FREE,   /* They are replaced. */
    OST_EXISTING_LOCKED, /* They stay. The joint owns nothing, and the others share what is left. */
    OST_EXISTING_UNTOUCHED, /* They stay, but the joint competes as usual: rows need not sum to 1.
                             */
    OST_EXISTING_YIELDING,  /* It competes, and its weights are scaled to make room for free joints.
                             */
} ost_existing_policy;

/* Meshes that are solved together each have their own roles. */
typedef struct {
    int32_t mesh_count;    /* 0 if nothing exists, and the rest is then unused. */
    ost_weights table;     /* As found: rows need not be sorted, nor sum to anything. */
    const uint8_t *chosen; /* By vertex. The others keep their rows, and the chosen blend in. */
    const int32_t *mesh;   /* By vertex. */
    const uint8_t *roles;  /* By mesh, then by joint. */
} ost_existing;

/* What `existing` means for the nodes of a surface. */
typedef struct {
    ost_bars bars;
    bool *fixed;       /* By node; NULL if nothing exists. */
    int32_t *anchor;   /* By fixed node: the vertex whose weights it has. */
    ost_entries known; /* Those weights by bone, apart from locked joints, summing to 1. */
} ost_constraints;

/* Checks `existing`, and rejects a mesh on which every bone is locked. */
OST_MUST_USE ost_status ost_find_constraints(const ost_existing *existing,
                                             const ost_surface *surface, const ost_bones *bones,
                                             ost_constraints *constraints, ost_memory *memory,
                                             ost_error *error);

/* The vertex's entries that have weight, heaviest first. Returns how many. */
int32_t ost_existing_row(const ost_existing *existing, int32_t vertex, ost_influence *row);

/* Works a vertex's `fresh` weights, heaviest first, into those that it has. Locked joints count
 * towards `limit`, though one free joint always gets what they leave.
 *   row   gets the result, heaviest first; needs room for `count` and twice the table's width */
int32_t ost_merge_row(const ost_existing *existing, int32_t vertex, const ost_influence *fresh,
                      int32_t count, int32_t limit, ost_influence *row);
