#include "geom/symmetry.h"

#include "base/check.h"
#include "geom/grid.h"

/* How far a node may be from a mirror image, in the surface's frame: 0.14 mm on a human. */
static const double TOLERANCE = 1e-4;

/* Coincident nodes, as on closed lips, are told apart by where their neighbours lie. This is the
 * weight of that term in a match's cost. */
static const double UMBRELLA_WEIGHT = 1e-3;

/* Sets `*umbrellas` to a temporary, by node: the sum of the vectors
 * to its neighbours (the umbrella operator). */
static ost_status find_umbrellas(const ost_surface *surface, ost_vec3 **umbrellas,
                                 ost_memory *memory)
{
    ost_vec3 *sums = *umbrellas = OST_TEMP(memory, ost_vec3, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t e = 0; e < surface->edges.count; e++) {
        ost_edge ends = surface->edges.ends[e];
        ost_vec3 along = ost_sub(surface->points[ends.high], surface->points[ends.low]);
        sums[ends.low] = ost_add(sums[ends.low], along);
        sums[ends.high] = ost_sub(sums[ends.high], along);
    }
    return OST_OK;
}

ost_status ost_find_partners(const ost_surface *surface, ost_plane plane, bool *asymmetric,
                             int32_t *partners, ost_memory *memory)
{
    const ost_vec3 *points = surface->points;
    ost_vec3 *umbrellas, on_plane = ost_to_surface_frame(surface, plane.point);
    ost_grid grid = {.points = points, .tolerance = TOLERANCE, .cell_size = 8 * TOLERANCE};
    int32_t near[OST_MAX_NEAR];
    OST_TRY(find_umbrellas(surface, &umbrellas, memory));
    OST_TRY(ost_reserve_grid(&grid, surface->node_count, memory));
    for (int32_t n = 0; n < surface->node_count; n++)
        ost_grid_insert(&grid, n);

    for (int32_t n = 0; n < surface->node_count; n++) {
        ost_vec3 image = ost_add(on_plane, ost_reflect(ost_sub(points[n], on_plane), plane.normal));
        ost_vec3 umbrella = ost_reflect(umbrellas[n], plane.normal);
        double least = INFINITY;
        partners[n] = -1;
        if (asymmetric && asymmetric[surface->shell[n]])
            continue;
        for (int i = 0, count = ost_grid_search(&grid, image, near); i < count; i++) {
            double cost = ost_distance(points[near[i]], image) +
                          UMBRELLA_WEIGHT * ost_distance(umbrellas[near[i]], umbrella);
            if (cost < least)
                least = cost, partners[n] = near[i];
        }
        if (asymmetric && partners[n] < 0)
            asymmetric[surface->shell[n]] = true;
    }
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (partners[n] >= 0 && partners[partners[n]] != n)
            partners[n] = -1;
    }
    return OST_OK;
}

ost_status ost_find_images(const ost_mesh *mesh, ost_plane plane, int32_t *images,
                           ost_memory *memory, ost_error *error)
{
    ost_surface surface;
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(ost_check_finite("mirror", (const double *)&plane, 2, 3, error));
    OST_TRY(ost_build_surface(mesh, &surface, memory));
    int32_t *partners = OST_TEMP(memory, int32_t, surface.node_count);
    int32_t *vertex = OST_TEMP(memory, int32_t, surface.node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(ost_find_partners(&surface, plane, NULL, partners, memory));
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        if (surface.node[v] >= 0)
            vertex[surface.node[v]] = v;
    }
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        int32_t partner = surface.node[v] < 0 ? -1 : partners[surface.node[v]];
        images[v] = partner < 0 ? -1 : vertex[partner];
    }
    return OST_OK;
}
