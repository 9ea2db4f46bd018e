/* The part of a surface that a solve works on: its free nodes, and the fixed ones that they feel.
 * It numbers them anew, free ones first, so that nothing else on the surface costs any time. */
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
    int32_t *first_neighbour, *neighbours; /* In the same way. */
} ost_patch;

/* -1 for a node outside the patch, or for a number beyond the nodes. */
static inline int32_t ost_member_of(const ost_patch *patch, int32_t node)
{
    return node < patch->node_count ? patch->of_node[node] : -1;
}

/* Takes in all within `rings` edges of a free node. `is_free` is by node. */
OST_MUST_USE ost_status ost_cut_patch(const ost_surface *surface, const bool *is_free, int rings,
                                      ost_patch *patch, ost_memory *memory);

/* The cotangent Laplacian of a patch, with its negative weights kept. It is whole for all but the
 * outermost ring. */
typedef struct {
    double *side_weights; /* By side: half the cotangent opposite. */
    double *weights;      /* Beside `neighbours`. */
    double *areas;        /* By member. */
} ost_patch_metric;

/* `slack` is the share of its own perimeter, or of the mean one, that a triangle must have. */
OST_MUST_USE ost_status ost_measure_patch(const ost_patch *patch, double slack,
                                          ost_patch_metric *metric, ost_memory *memory);

/* Row `m` of the Laplacian times `values`. It sums differences, so a constant gives exactly 0. */
OST_INLINE ost_quad ost_patch_laplacian(const ost_patch *patch, const ost_patch_metric *metric,
                                        const ost_quad *values, int64_t m)
{
    ost_quad sum = {{0}};
    for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++) {
        ost_quad step = ost_quad_add(values[m], values[patch->neighbours[i]], -1);
        sum = ost_quad_add(sum, step, metric->weights[i]);
    }
    return sum;
}
