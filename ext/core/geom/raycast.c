#include "geom/raycast.h"

#include "base/check.h"
#include "geom/bvh.h"

ost_status ost_cast_rays(const ost_mesh *mesh, const ost_rays *rays, ost_memory *memory,
                         ost_error *error)
{
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(ost_check_finite("rays", (const double *)rays->from, rays->count, 3, error));
    OST_TRY(ost_check_finite("rays", (const double *)rays->to, rays->count, 3, error));
    ost_bvh bvh = {.points = mesh->vertices, .triangles = mesh->triangles};
    bvh.triangle_count = mesh->triangle_count;
    OST_TRY(ost_build_bvh(&bvh, memory));

    for (int32_t r = 0; r < rays->count; r++) {
        ost_ray ray = {rays->from[r], rays->to[r], OST_ANY_GROUP, -1, 0};
        ost_hit hit = ost_first_hit(&bvh, &ray);
        rays->fractions[r] = hit.triangle < 0 ? INFINITY : hit.fraction;
        ost_vec3 normal = {0, 0, 0};
        if (hit.triangle >= 0)
            normal = ost_normalize(
                ost_triangle_area_vector(mesh->vertices, mesh->triangles[hit.triangle]));
        rays->normals[r] =
            ost_scale(normal, ost_dot(normal, ost_sub(ray.to, ray.from)) > 0 ? -1 : 1);
    }
    return OST_OK;
}

ost_status ost_measure_distances(const ost_mesh *mesh, const ost_vec3 *points, int32_t count,
                                 double *distances, ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(ost_check_finite("points", (const double *)points, count, 3, error));
    ost_bvh bvh = {.points = mesh->vertices,
                   .triangles = mesh->triangles,
                   .triangle_count = mesh->triangle_count};
    OST_TRY(ost_build_bvh(&bvh, memory));
    for (int32_t i = 0; i < count; i++)
        distances[i] = ost_nearest_point(&bvh, points[i]).distance;
    return OST_OK;
}
