/* The kernel of ost_cull_segments. See math/simd.h. */
#pragma once
#include <float.h>

#include "math/simd_vec3.h"
#include "weights/auto/cull.h"

/* Times the size of the coordinates, this is several times the rounding error of a distance. */
#define RELATIVE_ERROR (64 * FLT_EPSILON)

KERNEL vec3x8 offset_from(const ost_cull_segment *segment, vec3x8 points)
{
    vec3x8 start = {f32x8_splat(segment->start[0]), f32x8_splat(segment->start[1]),
                    f32x8_splat(segment->start[2])};
    vec3x8 along = {f32x8_splat(segment->along[0]), f32x8_splat(segment->along[1]),
                    f32x8_splat(segment->along[2])};
    vec3x8 offset = vec3x8_sub(points, start);
    f32x8 t = f32x8_min(
        f32x8_max(f32x8_mul(vec3x8_dot(offset, along), f32x8_splat(segment->inverse_square)),
                  f32x8_splat(0)),
        f32x8_splat(1));
    return vec3x8_sub(offset, vec3x8_mul(along, (vec3x8){t, t, t}));
}

KERNEL f32x8 distance_of(const ost_culler *culler, int32_t segment, vec3x8 offset)
{
    f32x8 distance = f32x8_sqrt(f32x8_max(vec3x8_dot(offset, offset), f32x8_splat(1e-30F)));
    if (culler->plain)
        return distance;
    f32x8 outward = vec3x8_dot(offset, vec3x8_load(culler->normals, OST_LANES));
    f32x8 facing = f32x8_max(f32x8_mul(f32x8_add(distance, outward), f32x8_splat(0.5F)),
                             f32x8_mul(distance, f32x8_splat((float)OST_LEAST_FACING)));
    distance = f32x8_div(f32x8_mul(distance, distance), facing);
    if (!culler->barred[0])
        return distance;
    float penalties[OST_LANES];
    for (int l = 0; l < OST_LANES; l++)
        penalties[l] = culler->barred[l][culler->bones->segments[segment].bone] ? INFINITY : 0;
    return f32x8_add(distance, f32x8_load(penalties));
}

KERNEL int32_t cull(const ost_culler *culler)
{
    const ost_cull_segment *segments = culler->segments;
    vec3x8 points = vec3x8_load(culler->points, OST_LANES);
    f32x8 reach = f32x8_splat(culler->reach);
    f32x8 margin = f32x8_mul(
        f32x8_fmadd(vec3x8_norm1(points), f32x8_splat(RELATIVE_ERROR), f32x8_splat(1e-8F)),
        f32x8_add(reach, f32x8_splat(1)));
    int32_t count = 0, s = culler->likely;
    f32x8 distance = distance_of(culler, s, offset_from(&segments[s], points));
    f32x8 limit =
        f32x8_fmadd(f32x8_add(distance, f32x8_splat(segments[s].error_bound)), reach, margin);

    for (s = 0; s < culler->bones->segment_count; s++) {
        vec3x8 offset = offset_from(&segments[s], points);
        f32x8 error_bound = f32x8_splat(segments[s].error_bound),
              farthest = f32x8_add(limit, error_bound);
        if (!f32x8_lt_mask(vec3x8_dot(offset, offset), f32x8_mul(farthest, farthest)))
            continue;
        distance = distance_of(culler, s, offset);
        limit = f32x8_min(limit, f32x8_fmadd(f32x8_add(distance, error_bound), reach, margin));
        f32x8_store(culler->candidates[count].lower_bound.lane, f32x8_sub(distance, error_bound));
        culler->candidates[count++].segment = s;
    }
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        unsigned lanes = f32x8_lt_mask(f32x8_load(culler->candidates[i].lower_bound.lane), limit);
        culler->candidates[kept].segment = culler->candidates[i].segment;
        culler->candidates[kept].lanes = lanes;
        kept += lanes != 0;
    }
    return kept;
}
