#include "geom/shells.h"

ost_status ost_measure_shells(const ost_surface *surface, ost_shell **shells, ost_memory *memory)
{
    ost_shell *all = *shells = OST_KEEP(memory, ost_shell, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++) {
        ost_shell *shell = &all[surface->shell[n]];
        shell->middle = ost_lerp(shell->middle, surface->points[n], 1.0 / ++shell->node_count);
    }
    for (int32_t n = 0; n < surface->node_count; n++) {
        ost_shell *shell = &all[surface->shell[n]];
        shell->radius = ost_max(shell->radius, ost_distance(surface->points[n], shell->middle));
    }
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        ost_shell *shell = &all[surface->shell[surface->triangles[t].v[0]]];
        ost_vec3 area =
            ost_scale(ost_triangle_area_vector(surface->points, surface->triangles[t]), 0.5);
        shell->area += ost_length(area);
        ost_add_pair(&shell->facing, area, ost_normalize(area));
    }
    return OST_OK;
}
