/* Affine 4 x 4 matrices on column vectors, stored by rows as in NumPy. The last row is taken to be
 * 0 0 0 1 and is never read. */
#pragma once
#include <stdbool.h>

#include "math/quat.h"

typedef struct {
    double m[4][4];
} ost_mat4;

/* A transform that scales, then rotates, then translates. */
typedef struct {
    ost_vec3 translation;
    ost_quat rotation;
    ost_vec3 scale;
} ost_transform;

static inline ost_mat4 ost_mat4_from_columns(ost_vec3 x, ost_vec3 y, ost_vec3 z, ost_vec3 t)
{
    return (ost_mat4){
        {{x.x, y.x, z.x, t.x}, {x.y, y.y, z.y, t.y}, {x.z, y.z, z.z, t.z}, {0, 0, 0, 1}}};
}

static inline ost_mat4 ost_mat4_identity(void)
{
    return (ost_mat4){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
}

static inline ost_vec3 ost_mat4_column(const ost_mat4 *a, int column)
{
    return (ost_vec3){a->m[0][column], a->m[1][column], a->m[2][column]};
}

static inline ost_vec3 ost_mat4_direction(const ost_mat4 *a, ost_vec3 v)
{
    ost_vec3 sum =
        ost_add_scaled(ost_scale(ost_mat4_column(a, 0), v.x), ost_mat4_column(a, 1), v.y);
    return ost_add_scaled(sum, ost_mat4_column(a, 2), v.z);
}

static inline ost_vec3 ost_mat4_point(const ost_mat4 *a, ost_vec3 p)
{
    return ost_add(ost_mat4_direction(a, p), ost_mat4_column(a, 3));
}

static inline ost_mat4 ost_mat4_multiply(const ost_mat4 *a, const ost_mat4 *b)
{
    return ost_mat4_from_columns(
        ost_mat4_direction(a, ost_mat4_column(b, 0)), ost_mat4_direction(a, ost_mat4_column(b, 1)),
        ost_mat4_direction(a, ost_mat4_column(b, 2)), ost_mat4_point(a, ost_mat4_column(b, 3)));
}

static inline double ost_mat4_determinant(const ost_mat4 *a)
{
    return ost_dot(ost_mat4_column(a, 0), ost_cross(ost_mat4_column(a, 1), ost_mat4_column(a, 2)));
}

static inline ost_mat4 ost_mat4_compose(ost_transform t)
{
    return ost_mat4_from_columns(ost_quat_rotate(t.rotation, (ost_vec3){t.scale.x, 0, 0}),
                                 ost_quat_rotate(t.rotation, (ost_vec3){0, t.scale.y, 0}),
                                 ost_quat_rotate(t.rotation, (ost_vec3){0, 0, t.scale.z}),
                                 t.translation);
}

/* Returns false, with `inverse` untouched, if the matrix is singular. */
bool ost_mat4_invert(const ost_mat4 *a, ost_mat4 *inverse);

/* Returns the rotation of the polar decomposition, with w >= 0. A reflection counts as a negative
 * scale on all three axes, as in Blender. */
ost_quat ost_mat4_rotation(const ost_mat4 *a);

/* The inverse of ost_mat4_compose. Shear is lost. */
ost_transform ost_mat4_decompose(const ost_mat4 *a);
