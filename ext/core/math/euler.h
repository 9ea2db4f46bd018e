/* Euler angles with Blender's meaning: the angles are always (x, y, z), and the order says which
 * fixed axis is turned about first, second and last. */
#pragma once
#include "math/mat4.h"

/* The axes in the order of their rotations: a permutation of 0, 1 and 2. */
typedef struct {
    int first, second, last;
} ost_euler_order;

static inline ost_quat ost_quat_about_axis(int axis, double angle)
{
    double sine = sin(angle / 2);
    return (ost_quat){cos(angle / 2), axis == 0 ? sine : 0, axis == 1 ? sine : 0,
                      axis == 2 ? sine : 0};
}

static inline ost_quat ost_quat_from_euler(const double angles[3], ost_euler_order order)
{
    ost_quat rotation = ost_quat_about_axis(order.first, angles[order.first]);
    rotation = ost_quat_multiply(ost_quat_about_axis(order.second, angles[order.second]), rotation);
    return ost_quat_multiply(ost_quat_about_axis(order.last, angles[order.last]), rotation);
}

/* Converts a rotation to Euler angles. The second angle in `order` is within a quarter turn of
 * zero. In gimbal lock the last angle is zero. */
static inline void ost_quat_to_euler(ost_quat q, ost_euler_order order, double angles[3])
{
    ost_mat4 r = ost_mat4_compose((ost_transform){{0, 0, 0}, q, {1, 1, 1}});
    int i = order.first, j = order.second, k = order.last;
    double sign = j == (i + 1) % 3 ? 1 : -1;
    double cosine = hypot(r.m[i][i], r.m[j][i]);
    angles[j] = atan2(-sign * r.m[k][i], cosine);
    angles[k] = cosine > 1e-12 ? atan2(sign * r.m[j][i], r.m[i][i]) : 0;

    /* The first angle is found after undoing the last rotation,
     * which is stable near gimbal lock too. */
    double c = cos(angles[k]), s = sign * sin(angles[k]);
    angles[i] = atan2(sign * (s * r.m[i][k] - c * r.m[j][k]), c * r.m[j][j] - s * r.m[i][j]);
}
