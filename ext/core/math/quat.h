/* Quaternions, stored wxyz. A quaternion that stands for a rotation has length 1. */
#pragma once
#include "math/vec3.h"

typedef struct {
    double w, x, y, z;
} ost_quat;

static inline ost_quat ost_quat_identity(void)
{
    return (ost_quat){1, 0, 0, 0};
}

/* The vector as a quaternion with no real part. */
static inline ost_quat ost_quat_pure(ost_vec3 v)
{
    return (ost_quat){0, v.x, v.y, v.z};
}

static inline double ost_quat_dot(ost_quat a, ost_quat b)
{
    return a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline ost_quat ost_quat_scale(ost_quat q, double factor)
{
    return (ost_quat){q.w * factor, q.x * factor, q.y * factor, q.z * factor};
}

/* Scales `q` to length 1. The zero quaternion becomes the identity. */
static inline ost_quat ost_quat_normalize(ost_quat q)
{
    double length = sqrt(ost_quat_dot(q, q));
    return length > 0 ? ost_quat_scale(q, 1 / length) : ost_quat_identity();
}

/* The Hamilton product a b, which rotates by b and then by a. */
static inline ost_quat ost_quat_multiply(ost_quat a, ost_quat b)
{
    return (ost_quat){a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
                      a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                      a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
                      a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w};
}

static inline ost_vec3 ost_quat_rotate(ost_quat q, ost_vec3 v)
{
    ost_vec3 axis = {q.x, q.y, q.z};
    ost_vec3 twice = ost_scale(ost_cross(axis, v), 2);
    return ost_add(ost_add_scaled(v, twice, q.w), ost_cross(axis, twice));
}

/* The exponential map: the rotation about `vector` by an angle equal to its length. */
static inline ost_quat ost_quat_from_vector(ost_vec3 vector)
{
    double angle = ost_length(vector);
    ost_vec3 axis = ost_scale(vector, angle > 0 ? sin(angle / 2) / angle : 0.5);
    return (ost_quat){cos(angle / 2), axis.x, axis.y, axis.z};
}

/* The rotation vector of `q`, at most pi long: the inverse of ost_quat_from_vector. */
static inline ost_vec3 ost_quat_to_vector(ost_quat q)
{
    ost_vec3 axis = {q.x, q.y, q.z};
    double sine = ost_length(axis);
    double factor = sine > 0 ? 2 * atan2(sine, fabs(q.w)) / sine : 2;
    return ost_scale(axis, q.w < 0 ? -factor : factor);
}

static inline ost_quat ost_quat_conjugate(ost_quat q)
{
    return (ost_quat){q.w, -q.x, -q.y, -q.z};
}

/* The rotation r for which r `from` = `to`. */
static inline ost_quat ost_quat_between(ost_quat from, ost_quat to)
{
    return ost_quat_multiply(to, ost_quat_conjugate(from));
}

/* The angle of the rotation between `a` and `b`, which need not have length 1. */
static inline double ost_quat_angle(ost_quat a, ost_quat b)
{
    return ost_length(ost_quat_to_vector(ost_quat_between(a, b)));
}

/* The shortest-arc rotation from one unit vector to another. */
static inline ost_quat ost_quat_arc(ost_vec3 from, ost_vec3 to)
{
    ost_vec3 half = ost_add(from, to), axis = ost_cross(from, half);
    if (ost_dot(half, half) < 1e-18)
        return ost_quat_normalize(ost_quat_pure(ost_perpendicular(from)));
    return ost_quat_normalize((ost_quat){ost_dot(half, half) / 2, axis.x, axis.y, axis.z});
}
