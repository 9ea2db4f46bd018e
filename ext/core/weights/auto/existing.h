/* Weights a mesh again while some of its weights are kept:
 * those of some vertices, or of some joints. */
#pragma once
#include "geom/influences.h"
#include "sparse/entries.h"
#include "weights/auto/owners.h"

/* What becomes of a joint's existing weights. */
typedef enum {
    OST_EXISTING_FREE, /* The joint's weights are replaced. */
    /* The joint's weights stay. It owns no node,
     * and the other joints share the weight that is left. */
    OST_EXISTING_LOCKED,
    /* The joint's weights stay, but it competes for nodes as usual, so rows need not sum to 1. */
    OST_EXISTING_UNTOUCHED,
    /* The joint competes for nodes, and its weights are scaled to make room for free joints. */
    OST_EXISTING_YIELDING,
} ost_existing_policy;

/* The weights that the meshes already have. Each mesh has its own policy for each joint. */
typedef struct {
    /* 0 if there are no existing weights; the other fields are then unused. */
    int32_t mesh_count;
    ost_weights table; /* The existing rows, which need not be sorted or normalised. */
    /* By vertex: it is to be weighted again. The other vertices keep their rows, and the chosen
     * blend into them. */
    const uint8_t *chosen;
    const int32_t *mesh;  /* By vertex: the index of its mesh. */
    const uint8_t *roles; /* By mesh, then by joint: an ost_existing_policy. */
} ost_existing;

/* The constraints that existing weights put on the nodes of a surface. */
typedef struct {
    ost_bars bars;
    bool *fixed;     /* By node: it keeps its row. NULL if there are no existing weights. */
    int32_t *anchor; /* By fixed node: the vertex whose weights it has. */
    /* The fixed nodes' weights by bone, without locked joints, and normalised. */
    ost_entries known;
} ost_constraints;

/* Derives the constraints from `existing`, which it checks.
 * Rejects a mesh on which every bone is locked. */
OST_MUST_USE ost_status ost_find_constraints(const ost_existing *existing,
                                             const ost_surface *surface, const ost_bones *bones,
                                             ost_constraints *constraints, ost_memory *memory,
                                             ost_error *error);

/* Copies the vertex's positive existing weights into `row`, heaviest first. Returns their count. */
int32_t ost_existing_row(const ost_existing *existing, int32_t vertex, ost_influence *row);

/* Merges a vertex's `fresh` weights, heaviest first, into its existing ones, and returns the new
 * count. Locked joints count towards `limit`, but one free joint always gets the weight
 * that they leave.
 *   row   gets the result, heaviest first; needs room for `count` and twice the table's width */
int32_t ost_merge_row(const ost_existing *existing, int32_t vertex, const ost_influence *fresh,
                      int32_t count, int32_t limit, ost_influence *row);
