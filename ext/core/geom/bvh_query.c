#include "geom/bvh.h"

#include "geom/bvh_kernels.h"

static ost_hit cast(const ost_bvh *bvh, const ost_ray *ray, bool any_will_do)
{
#if OST_X86
    if (ost_use_avx2())
        return ost_trace_avx2(bvh, ray, any_will_do);
#endif
    return trace(bvh, ray, any_will_do);
}

int32_t ost_any_hit(const ost_bvh *bvh, const ost_ray *ray)
{
    return cast(bvh, ray, true).triangle;
}

bool ost_ray_is_blocked(const ost_bvh *bvh, const ost_ray *ray)
{
    return ost_any_hit(bvh, ray) >= 0;
}

ost_hit ost_first_hit(const ost_bvh *bvh, const ost_ray *ray)
{
    return cast(bvh, ray, false);
}

ost_vec3 ost_nearest_on_triangle(const ost_vec3 *points, ost_triangle triangle, ost_vec3 point)
{
    ost_vec3 normal = ost_triangle_area_vector(points, triangle), best = points[triangle.v[0]];
    double least = INFINITY;
    for (int k = 0; k < 3; k++) {
        ost_vec3 a = points[triangle.v[k]], b = points[triangle.v[k < 2 ? k + 1 : 0]];
        if (ost_dot(ost_area_vector(a, b, point), normal) > 0)
            continue;
        /* If the point is outside any side of the triangle,
         * the nearest point lies on such a side. */
        ost_vec3 on_side = ost_nearest_on_segment(point, a, b), gap = ost_sub(on_side, point);
        if (ost_dot(gap, gap) < least)
            least = ost_dot(gap, gap), best = on_side;
    }
    if (least < INFINITY)
        return best;
    normal = ost_normalize(normal);
    return ost_add_scaled(point, normal, ost_dot(ost_sub(best, point), normal));
}

ost_nearest ost_find_nearest(const ost_bvh *bvh, const ost_nearest_query *query)
{
#if OST_X86
    if (ost_use_avx2())
        return ost_find_nearest_avx2(bvh, query);
#endif
    return find_nearest(bvh, query);
}

ost_nearest ost_nearest_point(const ost_bvh *bvh, ost_vec3 point)
{
    return ost_find_nearest(bvh, &(ost_nearest_query){.point = point, .within = INFINITY});
}

bool ost_is_near(const ost_bvh *bvh, ost_vec3 point, double distance)
{
    ost_nearest_query query = {.point = point, .within = distance, .any_will_do = true};
    return ost_find_nearest(bvh, &query).triangle >= 0;
}
