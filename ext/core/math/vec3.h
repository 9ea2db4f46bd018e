/* Points and directions in space. An array of them is laid out as NumPy's (n, 3) float64. */
#pragma once
#include <math.h>

#define OST_PI 3.14159265358979323846

typedef struct {
    double x, y, z;
} ost_vec3;

/* Unlike fmin and fmax, ost_min and ost_max compile to one instruction. */
static inline double ost_min(double a, double b)
{
    return a < b ? a : b;
}

static inline double ost_max(double a, double b)
{
    return a > b ? a : b;
}

/* Clamps `value` to [low, high]. NaN becomes `low`. */
static inline double ost_clamp(double value, double low, double high)
{
    return ost_min(ost_max(value, low), high);
}

static inline ost_vec3 ost_add(ost_vec3 a, ost_vec3 b)
{
    return (ost_vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline ost_vec3 ost_sub(ost_vec3 a, ost_vec3 b)
{
    return (ost_vec3){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline ost_vec3 ost_scale(ost_vec3 a, double factor)
{
    return (ost_vec3){a.x * factor, a.y * factor, a.z * factor};
}

/* Returns a + factor b. */
static inline ost_vec3 ost_add_scaled(ost_vec3 a, ost_vec3 b, double factor)
{
    return ost_add(a, ost_scale(b, factor));
}

/* Clamps each coordinate to [-limit, limit]. */
static inline ost_vec3 ost_confine(ost_vec3 a, double limit)
{
    return (ost_vec3){ost_clamp(a.x, -limit, limit), ost_clamp(a.y, -limit, limit),
                      ost_clamp(a.z, -limit, limit)};
}

static inline ost_vec3 ost_lerp(ost_vec3 a, ost_vec3 b, double t)
{
    return ost_add_scaled(a, ost_sub(b, a), t);
}

static inline double ost_dot(ost_vec3 a, ost_vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline ost_vec3 ost_cross(ost_vec3 a, ost_vec3 b)
{
    return (ost_vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double ost_length(ost_vec3 a)
{
    return sqrt(ost_dot(a, a));
}

static inline double ost_distance(ost_vec3 a, ost_vec3 b)
{
    return ost_length(ost_sub(a, b));
}

/* Scales `a` to length 1. The zero vector stays zero. */
static inline ost_vec3 ost_normalize(ost_vec3 a)
{
    double length = ost_length(a);
    return ost_scale(a, length > 0 ? 1 / length : 0);
}

/* The vector rejection: the part of `a` perpendicular to the unit vector `axis`. */
static inline ost_vec3 ost_reject(ost_vec3 a, ost_vec3 axis)
{
    return ost_add_scaled(a, axis, -ost_dot(a, axis));
}

/* Returns some unit vector perpendicular to the unit vector `axis`. */
static inline ost_vec3 ost_perpendicular(ost_vec3 axis)
{
    return ost_normalize(
        ost_cross(axis, fabs(axis.x) < 0.5 ? (ost_vec3){1, 0, 0} : (ost_vec3){0, 1, 0}));
}

static inline double ost_angle(ost_vec3 a, ost_vec3 b)
{
    return atan2(ost_length(ost_cross(a, b)), ost_dot(a, b));
}

/* The signed angle from `a` to `b` about the unit vector `axis`, by the right-hand rule. */
static inline double ost_angle_about(ost_vec3 axis, ost_vec3 a, ost_vec3 b)
{
    return atan2(ost_dot(axis, ost_cross(a, b)), ost_dot(ost_reject(a, axis), ost_reject(b, axis)));
}

/* The triangle's normal, as long as twice its area. */
static inline ost_vec3 ost_area_vector(ost_vec3 a, ost_vec3 b, ost_vec3 c)
{
    return ost_cross(ost_sub(b, a), ost_sub(c, a));
}

static inline ost_vec3 ost_nearest_on_segment(ost_vec3 point, ost_vec3 start, ost_vec3 end)
{
    ost_vec3 along = ost_sub(end, start);
    double t = ost_dot(ost_sub(point, start), along) / ost_max(ost_dot(along, along), 1e-300);
    return ost_add_scaled(start, along, ost_clamp(t, 0, 1));
}

typedef struct {
    ost_vec3 low, high;
} ost_box;

static inline ost_box ost_empty_box(void)
{
    return (ost_box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

static inline void ost_box_include(ost_box *box, ost_vec3 p)
{
    ost_vec3 low = box->low, high = box->high;
    box->low = (ost_vec3){ost_min(low.x, p.x), ost_min(low.y, p.y), ost_min(low.z, p.z)};
    box->high = (ost_vec3){ost_max(high.x, p.x), ost_max(high.y, p.y), ost_max(high.z, p.z)};
}

/* The length of the box's diagonal, or 0 for an empty box. */
static inline double ost_box_diagonal(ost_box box)
{
    return box.low.x <= box.high.x ? ost_distance(box.low, box.high) : 0;
}
