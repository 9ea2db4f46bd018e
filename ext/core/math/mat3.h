/* 3 x 3 matrices, stored as their columns: the images of the three axes. */
#pragma once
#include "math/mat4.h"

typedef struct {
    ost_vec3 x, y, z;
} ost_mat3;

static inline ost_mat3 ost_mat3_of(const ost_mat4 *a)
{
    return (ost_mat3){ost_mat4_column(a, 0), ost_mat4_column(a, 1), ost_mat4_column(a, 2)};
}

/* Returns the matrix that scales by `scale`, and then rotates by `q`. */
static inline ost_mat3 ost_mat3_compose(ost_quat q, ost_vec3 scale)
{
    double x = 2 * q.x, y = 2 * q.y, z = 2 * q.z;
    ost_vec3 x_axis = {1 - y * q.y - z * q.z, x * q.y + z * q.w, x * q.z - y * q.w};
    ost_vec3 y_axis = {x * q.y - z * q.w, 1 - x * q.x - z * q.z, y * q.z + x * q.w};
    ost_vec3 z_axis = {x * q.z + y * q.w, y * q.z - x * q.w, 1 - x * q.x - y * q.y};
    return (ost_mat3){ost_scale(x_axis, scale.x), ost_scale(y_axis, scale.y),
                      ost_scale(z_axis, scale.z)};
}

static inline ost_vec3 ost_mat3_apply(const ost_mat3 *a, ost_vec3 v)
{
    return ost_add_scaled(ost_add_scaled(ost_scale(a->x, v.x), a->y, v.y), a->z, v.z);
}

static inline ost_vec3 ost_mat3_apply_transposed(const ost_mat3 *a, ost_vec3 v)
{
    return (ost_vec3){ost_dot(a->x, v), ost_dot(a->y, v), ost_dot(a->z, v)};
}

static inline ost_mat3 ost_mat3_multiply(const ost_mat3 *a, const ost_mat3 *b)
{
    return (ost_mat3){ost_mat3_apply(a, b->x), ost_mat3_apply(a, b->y), ost_mat3_apply(a, b->z)};
}

/* Returns 1 / determinant, or 0 if the matrix is singular. */
static inline double ost_mat3_inverse_volume(const ost_mat3 *a)
{
    double determinant = ost_dot(a->x, ost_cross(a->y, a->z));
    return fabs(determinant) > 1e-200 ? 1 / determinant : 0;
}

/* Solves a x = v by Cramer's rule. Returns 0 if `a` is singular. */
static inline ost_vec3 ost_mat3_unapply(const ost_mat3 *a, ost_vec3 v)
{
    ost_mat3 rows = {ost_cross(a->y, a->z), ost_cross(a->z, a->x), ost_cross(a->x, a->y)};
    return ost_scale(ost_mat3_apply_transposed(&rows, v), ost_mat3_inverse_volume(a));
}
