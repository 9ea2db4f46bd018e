/* As-rigid-as-possible deformation (Sorkine and Alexa 2007), with the spokes-and-rims energy of
 * Chao et al. (2010): the sum over nodes, and over the sides of the triangles around each, of
 *
 *     cotangent |deformed side - node's rotation * side|^2
 *
 * Each step finds the exact minimum, first over the rotations and then over the positions, so the
 * energy never rises. */
#pragma once
#include "geom/polyharmonic.h"
#include "math/fit.h"

/* For each triangle, the covariance of its sides at rest and moved. `moves` is by member. */
void ost_compare_triangles(const ost_patch *patch, const ost_patch_metric *metric,
                           const ost_quad *moves, ost_mat3 *by_triangle);

/* Their sum around a member, to fit its rotation to. */
static inline ost_mat3 ost_covariance_around(const ost_patch *patch, const ost_mat3 *by_triangle,
                                             int64_t m)
{
    ost_mat3 sum = {0};
    for (int32_t i = patch->first_corner[m]; i < patch->first_corner[m + 1]; i++)
        sum = ost_mat3_add(&sum, &by_triangle[patch->corners[i] / 3], 1);
    return sum;
}

/* The loads under which a system of order 1 turns each triangle by its corners' `rotations`.
 *   rotations   by member
 *   loads       caller-owned, by free member */
void ost_turning_loads(const ost_polyharmonic *membrane, const ost_mat3 *rotations,
                       ost_quad *loads);

/* `membrane` has order 1, on a patch with two rings or more.
 *   moves   by node of the surface: displacements, of which the free ones are refined */
OST_MUST_USE ost_status ost_refine_rigidly(const ost_polyharmonic *membrane, int iterations,
                                           ost_quad *moves, ost_progress *progress,
                                           ost_memory *memory);
