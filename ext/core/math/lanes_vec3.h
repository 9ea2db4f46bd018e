/* Eight vectors side by side. Include it after one of the headers that define `wide`. */
#pragma once
#include "math/vec3.h"

typedef struct {
    wide x, y, z;
} wide3;

/* The three coordinates are `stride` floats apart. */
KERNEL wide3 load3(const float *from, int64_t stride)
{
    return (wide3){load(from), load(from + stride), load(from + 2 * stride)};
}

KERNEL wide3 splat3(ost_vec3 a)
{
    return (wide3){splat((float)a.x), splat((float)a.y), splat((float)a.z)};
}

KERNEL wide3 sub3(wide3 a, wide3 b)
{
    return (wide3){sub(a.x, b.x), sub(a.y, b.y), sub(a.z, b.z)};
}

KERNEL wide3 mul3(wide3 a, wide3 b)
{
    return (wide3){mul(a.x, b.x), mul(a.y, b.y), mul(a.z, b.z)};
}

KERNEL wide3 lesser3(wide3 a, wide3 b)
{
    return (wide3){lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)};
}

KERNEL wide3 greater3(wide3 a, wide3 b)
{
    return (wide3){greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

KERNEL wide dot3(wide3 a, wide3 b)
{
    return mul_add(a.x, b.x, mul_add(a.y, b.y, mul(a.z, b.z)));
}

KERNEL wide3 cross3(wide3 a, wide3 b)
{
    return (wide3){sub(mul(a.y, b.z), mul(a.z, b.y)), sub(mul(a.z, b.x), mul(a.x, b.z)),
                   sub(mul(a.x, b.y), mul(a.y, b.x))};
}

/* The sum of the coordinates' sizes: a cheap bound on the length. */
KERNEL wide extent3(wide3 a)
{
    return add(add(magnitude(a.x), magnitude(a.y)), magnitude(a.z));
}
