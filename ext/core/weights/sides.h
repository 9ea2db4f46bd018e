/* The two sides of a symmetric character, found from its shape and not from any names. */
#pragma once
#include "geom/rows.h"
#include "geom/skeleton.h"
#include "geom/symmetry.h"

typedef struct {
    int32_t *joints; /* By joint: its image, or itself. NULL if the skeleton has no two sides. */
    int32_t *nodes;  /* By node: its image; -1 unless its whole shell has images. */
    bool *one_sided; /* By joint: it has no image, and does not lie in the plane of symmetry. */
} ost_sides;

OST_MUST_USE ost_status ost_find_sides(const ost_surface *surface, const ost_skeleton *skeleton,
                                       ost_sides *sides, ost_memory *memory, ost_error *error);

/* The sum of a row's weights on one-sided joints. */
double ost_one_sided_weight(const ost_sides *sides, ost_row row);

/* The L1 distance between a node's row and the mirror image of its partner's. One-sided joints do
 * not count, and neither does the weight that they take from the other joints. */
double ost_asymmetry(const ost_sides *sides, const ost_node_weights *weights, int32_t node);

/* Gives each node that has a partner the mean of its row and the mirror image of the partner's,
 * sorted. Weight on a one-sided joint stays where it is, and the averaging fades out around it. */
OST_MUST_USE ost_status ost_even_out_sides(const ost_sides *sides, ost_node_weights *weights,
                                           ost_memory *memory);
