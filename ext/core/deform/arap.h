/* As-rigid-as-possible deformation (Sorkine and Alexa 2007), with the spokes-and-rims energy of
 * Chao et al. (2010): the sum over nodes, and over the sides of the triangles around each, of
 *
 *     cotangent |deformed side - node's rotation * side|^2
 *
 * Each iteration finds the exact minimum over the rotations (the local step) and then over the
 * positions (the global step), so the energy never rises. */
#pragma once
#include "geom/polyharmonic.h"
#include "math/fit.h"

/* Writes, for each triangle, the cotangent-weighted covariance of its sides at rest and displaced.
 * `displacements` is by member of the patch. */
void ost_triangle_covariances(const ost_patch *patch, const ost_patch_metric *metric,
                              const ost_vec4 *displacements, ost_mat3 *by_triangle);

/* The sum of the triangles' covariances around member `m`,
 * to which the member's rotation is fitted. */
static inline ost_mat3 ost_covariance_around(const ost_patch *patch, const ost_mat3 *by_triangle,
                                             int64_t m)
{
    ost_mat3 sum = {0};
    for (int32_t i = patch->first_corner[m]; i < patch->first_corner[m + 1]; i++)
        sum = ost_mat3_add(&sum, &by_triangle[patch->corners[i] / 3], 1);
    return sum;
}

/* The right-hand side of the global step: the loads under which `membrane`, a system of order 1,
 * rotates each triangle by the mean of its corners' `rotations`.
 *   rotations   by member
 *   loads       caller-owned, by free member */
void ost_rotation_loads(const ost_polyharmonic *membrane, const ost_mat3 *rotations,
                        ost_vec4 *loads);

/* Runs ARAP iterations. `membrane` has order 1, on a patch with two rings or more.
 *   displacements   by node of the surface; those of the free nodes are refined in place */
OST_MUST_USE ost_status ost_refine_arap(const ost_polyharmonic *membrane, int iterations,
                                        ost_vec4 *displacements, ost_progress *progress,
                                        ost_memory *memory);
