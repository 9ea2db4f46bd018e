/* The size and shape of each shell, which is a connected part of a surface. No measure depends on
 * how the model is turned, or on which way its faces are wound. */
#pragma once
#include "geom/surface.h"
#include "math/fit.h"

typedef struct {
    int32_t node_count;
    double area;
    ost_vec3 middle; /* The centroid of the shell's nodes. */
    double radius;   /* The distance from the centroid to the farthest node. */
    /* The normal tensor: the sum, by area, of each normal times its transpose. */
    ost_mat3 facing;
} ost_shell;

/* Sets `*shells` to an array by shell, kept in `memory`. */
OST_MUST_USE ost_status ost_measure_shells(const ost_surface *surface, ost_shell **shells,
                                           ost_memory *memory);

/* Returns how alike the shell's normals are: 1 for a flat sheet, 1/2 for a tube, and 1/3 for a ball
 * or a box. */
static inline double ost_flatness(const ost_shell *shell)
{
    return ost_mat3_dot(&shell->facing, &shell->facing) /
           ost_max(shell->area * shell->area, 1e-200);
}

/* Whether the shell is shaped like a solid or a tube, and not like a sheet. */
static inline bool ost_is_solid(const ost_shell *shell)
{
    return ost_flatness(shell) < 0.6;
}
