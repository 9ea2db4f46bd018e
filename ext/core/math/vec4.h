/* Four doubles that are solved for together: a displacement and an unused lane, or four weights. */
#pragma once
#include <stdbool.h>

#include "base/cpu.h"
#include "math/vec3.h"

enum { OST_QUAD = 4 };

typedef struct {
    double lane[OST_QUAD];
} ost_vec4;

OST_INLINE ost_vec4 ost_vec4_of(ost_vec3 v)
{
    return (ost_vec4){{v.x, v.y, v.z, 0}};
}

OST_INLINE ost_vec3 ost_vec4_xyz(ost_vec4 a)
{
    return (ost_vec3){a.lane[0], a.lane[1], a.lane[2]};
}

/* Returns a + factor b. */
OST_INLINE ost_vec4 ost_vec4_add(ost_vec4 a, ost_vec4 b, double factor)
{
    return (ost_vec4){{a.lane[0] + factor * b.lane[0], a.lane[1] + factor * b.lane[1],
                       a.lane[2] + factor * b.lane[2], a.lane[3] + factor * b.lane[3]}};
}

OST_INLINE ost_vec4 ost_vec4_scale(ost_vec4 a, double factor)
{
    return (ost_vec4){
        {factor * a.lane[0], factor * a.lane[1], factor * a.lane[2], factor * a.lane[3]}};
}

OST_INLINE bool ost_vec4_is_zero(ost_vec4 a)
{
    return a.lane[0] == 0 && a.lane[1] == 0 && a.lane[2] == 0 && a.lane[3] == 0;
}
