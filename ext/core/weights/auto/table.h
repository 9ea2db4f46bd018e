/* Turns the weights of the surface's nodes into a table with a row for each vertex of the mesh. */
#pragma once
#include "weights/auto/auto_weights.h"
#include "weights/auto/heat.h"

typedef struct {
    const ost_weights_problem *problem;
    const ost_surface *surface;
    const ost_bvh *bvh;
    const int32_t *bvh_nodes; /* By point of the BVH: its node. NULL if the two are the same. */
    const ost_bones *bones;
    const ost_constraints *constraints;
    const ost_node_weights *weights;
} ost_solved_surface;

/* Writes the table. A vertex on no face copies the nearest node, or goes to the nearest bone if the
 * mesh has no faces. */
OST_MUST_USE ost_status ost_write_table(const ost_solved_surface *solved, ost_weights *table,
                                        ost_progress *progress, ost_memory *memory);
