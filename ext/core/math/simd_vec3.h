/* Eight vectors of three floats side by side (a structure of arrays), on top of math/simd.h. */
#pragma once
#include "math/simd.h"
#include "math/vec3.h"

typedef struct {
    f32x8 x, y, z;
} vec3x8;

/* Loads eight x, eight y and eight z, from runs that start `stride` floats apart. */
KERNEL vec3x8 vec3x8_load(const float *from, int64_t stride)
{
    return (vec3x8){f32x8_load(from), f32x8_load(from + stride), f32x8_load(from + 2 * stride)};
}

KERNEL vec3x8 vec3x8_splat(ost_vec3 a)
{
    return (vec3x8){f32x8_splat((float)a.x), f32x8_splat((float)a.y), f32x8_splat((float)a.z)};
}

KERNEL vec3x8 vec3x8_sub(vec3x8 a, vec3x8 b)
{
    return (vec3x8){f32x8_sub(a.x, b.x), f32x8_sub(a.y, b.y), f32x8_sub(a.z, b.z)};
}

KERNEL vec3x8 vec3x8_mul(vec3x8 a, vec3x8 b)
{
    return (vec3x8){f32x8_mul(a.x, b.x), f32x8_mul(a.y, b.y), f32x8_mul(a.z, b.z)};
}

KERNEL vec3x8 vec3x8_min(vec3x8 a, vec3x8 b)
{
    return (vec3x8){f32x8_min(a.x, b.x), f32x8_min(a.y, b.y), f32x8_min(a.z, b.z)};
}

KERNEL vec3x8 vec3x8_max(vec3x8 a, vec3x8 b)
{
    return (vec3x8){f32x8_max(a.x, b.x), f32x8_max(a.y, b.y), f32x8_max(a.z, b.z)};
}

KERNEL f32x8 vec3x8_dot(vec3x8 a, vec3x8 b)
{
    return f32x8_fmadd(a.x, b.x, f32x8_fmadd(a.y, b.y, f32x8_mul(a.z, b.z)));
}

KERNEL vec3x8 vec3x8_cross(vec3x8 a, vec3x8 b)
{
    return (vec3x8){f32x8_sub(f32x8_mul(a.y, b.z), f32x8_mul(a.z, b.y)),
                    f32x8_sub(f32x8_mul(a.z, b.x), f32x8_mul(a.x, b.z)),
                    f32x8_sub(f32x8_mul(a.x, b.y), f32x8_mul(a.y, b.x))};
}

/* The 1-norm |x| + |y| + |z|, which is a cheap upper bound on the length. */
KERNEL f32x8 vec3x8_norm1(vec3x8 a)
{
    return f32x8_add(f32x8_add(f32x8_abs(a.x), f32x8_abs(a.y)), f32x8_abs(a.z));
}
