/* A patch is the part of a surface that a solve works on: its free nodes, and the rings of fixed
 * nodes around them. These are its members. They are numbered anew, free ones first, so that
 * nothing else on the surface costs any time. */
#pragma once
#include "geom/surface.h"
#include "math/vec4.h"

typedef struct {
    int32_t count, free_count, triangle_count;
    int32_t *node; /* By member: its node of the surface. */
    int32_t node_count, *of_node;
    ost_vec3 *points;
    ost_triangle *triangles;
    /* Member m is corner corners[i] % 3 of triangle corners[i] / 3, for each i from first_corner[m]
     * up to first_corner[m + 1]. */
    int32_t *first_corner, *corners;
    /* Member m's neighbours are neighbours[first_neighbour[m]] up
     * to neighbours[first_neighbour[m + 1]]. */
    int32_t *first_neighbour, *neighbours;
} ost_patch;

/* Returns the node's member, or -1 for a node outside the patch or a number beyond the nodes. */
static inline int32_t ost_member_of(const ost_patch *patch, int32_t node)
{
    return node < patch->node_count ? patch->of_node[node] : -1;
}

/* Makes the patch of all nodes within `rings` edges of a free node. `is_free` is by node. */
OST_MUST_USE ost_status ost_cut_patch(const ost_surface *surface, const bool *is_free, int rings,
                                      ost_patch *patch, ost_memory *memory);

/* The cotangent Laplacian of a patch, with its negative weights kept. Its rows are complete for all
 * members but the outermost ring. */
typedef struct {
    double *side_weights; /* By side: half the cotangent of the opposite angle. */
    double *weights;      /* By entry of the patch's `neighbours`: the edge's weight. */
    double *areas;        /* By member: its lumped area. */
} ost_patch_metric;

/* Computes the patch's Laplacian and areas. `margin` is the margin of mollification, as a fraction
 * of a triangle's own perimeter or of the mean perimeter, whichever is greater. */
OST_MUST_USE ost_status ost_measure_patch(const ost_patch *patch, double margin,
                                          ost_patch_metric *metric, ost_memory *memory);

/* Row `m` of the Laplacian times `values`. It sums differences, so a constant gives exactly 0. */
OST_INLINE ost_vec4 ost_patch_laplacian(const ost_patch *patch, const ost_patch_metric *metric,
                                        const ost_vec4 *values, int64_t m)
{
    ost_vec4 sum = {{0}};
    for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++) {
        ost_vec4 step = ost_vec4_add(values[m], values[patch->neighbours[i]], -1);
        sum = ost_vec4_add(sum, step, metric->weights[i]);
    }
    return sum;
}
