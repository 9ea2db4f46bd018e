/* Four numbers that are solved for together: a displacement and a spare, or four weights. */
#pragma once
#include <stdbool.h>

#include "base/cpu.h"
#include "math/vec3.h"

enum { OST_QUAD = 4 };

typedef struct {
    double lane[OST_QUAD];
} ost_quad;

OST_INLINE ost_quad ost_quad_of(ost_vec3 v)
{
    return (ost_quad){{v.x, v.y, v.z, 0}};
}

OST_INLINE ost_vec3 ost_quad_xyz(ost_quad a)
{
    return (ost_vec3){a.lane[0], a.lane[1], a.lane[2]};
}

/* a + factor b */
OST_INLINE ost_quad ost_quad_add(ost_quad a, ost_quad b, double factor)
{
    return (ost_quad){{a.lane[0] + factor * b.lane[0], a.lane[1] + factor * b.lane[1],
                       a.lane[2] + factor * b.lane[2], a.lane[3] + factor * b.lane[3]}};
}

OST_INLINE ost_quad ost_quad_scale(ost_quad a, double factor)
{
    return (ost_quad){
        {factor * a.lane[0], factor * a.lane[1], factor * a.lane[2], factor * a.lane[3]}};
}

OST_INLINE bool ost_quad_is_zero(ost_quad a)
{
    return a.lane[0] == 0 && a.lane[1] == 0 && a.lane[2] == 0 && a.lane[3] == 0;
}
