/* The culler's kernel. See math/lanes.h. */
#pragma once
#include <float.h>

#include "math/lanes_vec3.h"
#include "weights/auto/cull.h"

/* Of the size of the coordinates: several times what rounding can do to a distance. */
#define SLACK (64 * FLT_EPSILON)

KERNEL wide3 offset_from(const ost_cull_segment *segment, wide3 points)
{
    wide3 start = {splat(segment->start[0]), splat(segment->start[1]), splat(segment->start[2])};
    wide3 along = {splat(segment->along[0]), splat(segment->along[1]), splat(segment->along[2])};
    wide3 offset = sub3(points, start);
    wide t = lesser(greater(mul(dot3(offset, along), splat(segment->inverse)), splat(0)), splat(1));
    return sub3(offset, mul3(along, (wide3){t, t, t}));
}

KERNEL wide distance_of(const ost_culler *culler, int32_t segment, wide3 offset)
{
    wide distance = root(greater(dot3(offset, offset), splat(1e-30F)));
    if (culler->plain)
        return distance;
    wide outward = dot3(offset, load3(culler->normals, OST_LANES));
    wide facing = greater(mul(add(distance, outward), splat(0.5F)),
                          mul(distance, splat((float)OST_LEAST_FACING)));
    distance = divide(mul(distance, distance), facing);
    if (!culler->barred[0])
        return distance;
    float bars[OST_LANES];
    for (int l = 0; l < OST_LANES; l++)
        bars[l] = culler->barred[l][culler->bones->segments[segment].bone] ? INFINITY : 0;
    return add(distance, load(bars));
}

KERNEL int32_t cull(const ost_culler *culler)
{
    const ost_cull_segment *segments = culler->segments;
    wide3 points = load3(culler->points, OST_LANES);
    wide reach = splat(culler->reach);
    wide margin = mul(mul_add(extent3(points), splat(SLACK), splat(1e-8F)), add(reach, splat(1)));
    int32_t count = 0, s = culler->likely;
    wide distance = distance_of(culler, s, offset_from(&segments[s], points));
    wide limit = mul_add(add(distance, splat(segments[s].slack)), reach, margin);

    for (s = 0; s < culler->bones->segment_count; s++) {
        wide3 offset = offset_from(&segments[s], points);
        wide slack = splat(segments[s].slack), farthest = add(limit, slack);
        if (!below(dot3(offset, offset), mul(farthest, farthest)))
            continue;
        distance = distance_of(culler, s, offset);
        limit = lesser(limit, mul_add(add(distance, slack), reach, margin));
        store(culler->candidates[count].least.lane, sub(distance, slack));
        culler->candidates[count++].segment = s;
    }
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        unsigned lanes = below(load(culler->candidates[i].least.lane), limit);
        culler->candidates[kept].segment = culler->candidates[i].segment;
        culler->candidates[kept].lanes = lanes;
        kept += lanes != 0;
    }
    return kept;
}
