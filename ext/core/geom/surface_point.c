#include "geom/surface_point.h"

ost_surface_point ost_nearest_surface_point(const ost_bvh *bvh, ost_vec3 point)
{
    return ost_locate_on_triangle(bvh, ost_nearest_point(bvh, point), point);
}

ost_surface_point ost_locate_on_triangle(const ost_bvh *bvh, ost_nearest nearest, ost_vec3 point)
{
    ost_surface_point found = {
        bvh->triangles[nearest.triangle], {0}, ost_sub(point, nearest.point)};
    const ost_vec3 *points = bvh->points;
    const int32_t *v = found.triangle.v;
    double sum = 0;
    for (int k = 0; k < 3; k++) {
        ost_vec3 opposite =
            ost_area_vector(nearest.point, points[v[(k + 1) % 3]], points[v[(k + 2) % 3]]);
        sum += found.barycentric[k] = ost_length(opposite);
    }
    for (int k = 0; k < 3; k++)
        found.barycentric[k] = sum > 1e-30 ? found.barycentric[k] / sum : 1.0 / 3;
    return found;
}

ost_status ost_build_shell_bvh(const ost_surface *surface, const bool *chosen, ost_bvh *bvh,
                               ost_memory *memory)
{
    ost_triangle *triangles = OST_KEEP(memory, ost_triangle, surface->triangle_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    int32_t count = 0;
    for (int lenient = 0; lenient <= 1 && count == 0; lenient++) {
        for (int32_t t = 0; t < surface->triangle_count; t++) {
            bool sound = !(surface->face_faults[surface->source[t]] & OST_FACE_DEGENERATE);
            if (chosen[surface->shell[surface->triangles[t].v[0]]] && (sound || lenient))
                triangles[count++] = surface->triangles[t];
        }
    }
    *bvh = (ost_bvh){.points = surface->points, .triangles = triangles, .triangle_count = count};
    return count > 0 ? ost_build_bvh(bvh, memory) : OST_OK;
}
