#include "geom/nearest_points.h"

#include "base/check.h"
#include "geom/bvh.h"

ost_status ost_find_nearest_points(const ost_vec3 *cloud, int32_t cloud_count,
                                   const ost_vec3 *queries, int32_t query_count, int32_t *nearest,
                                   ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_check_finite("cloud", (const double *)cloud, cloud_count, 3, error));
    OST_TRY(ost_check_finite("queries", (const double *)queries, query_count, 3, error));
    /* Each point enters the hierarchy as a triangle whose three corners are that point. */
    ost_triangle *triangles = OST_TEMP(memory, ost_triangle, cloud_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t p = 0; p < cloud_count; p++)
        triangles[p] = (ost_triangle){{p, p, p}};
    ost_bvh bvh = {.points = cloud, .triangles = triangles, .triangle_count = cloud_count};
    OST_TRY(ost_build_bvh(&bvh, memory));
    for (int32_t q = 0; q < query_count; q++)
        nearest[q] = ost_nearest_point(&bvh, queries[q]).triangle;
    return OST_OK;
}
