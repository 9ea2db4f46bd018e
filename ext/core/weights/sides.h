/* Keeps a symmetric character's weights symmetric, across a plane that its skeleton gives. */
#pragma once
#include "geom/rows.h"
#include "geom/skeleton.h"
#include "geom/symmetry.h"

typedef struct {
    /* By joint: its mirror image, or itself. NULL if the skeleton is not symmetric. */
    int32_t *joints;
    /* By node: its mirror image; -1 unless every node of its shell has one. */
    int32_t *nodes;
    /* By joint: it has no mirror image, and does not lie in the plane of symmetry. */
    bool *one_sided;
} ost_sides;

OST_MUST_USE ost_status ost_find_sides(const ost_surface *surface, const ost_skeleton *skeleton,
                                       ost_sides *sides, ost_memory *memory, ost_error *error);

/* Fills the caller-owned `nodes` as for ost_sides, with the images across a plane. */
OST_MUST_USE ost_status ost_pair_nodes(const ost_surface *surface, ost_plane plane, int32_t *nodes,
                                       ost_memory *memory);

/* Returns the sum of a row's weights on one-sided joints. */
double ost_one_sided_weight(const ost_sides *sides, ost_row row);

/* Returns the L1 distance between a node's row and the mirrored row of its mirror image. One-sided
 * joints do not count, and neither does the weight that they take from the other joints. */
double ost_asymmetry(const ost_sides *sides, const ost_node_weights *weights, int32_t node);

/* Gives each paired node the mean of its row and the mirrored row of its mirror image, sorted.
 * Weight on a one-sided joint stays where it is, and the averaging fades out around it. */
OST_MUST_USE ost_status ost_symmetrize_weights(const ost_sides *sides, ost_node_weights *weights,
                                               ost_memory *memory);
