#include "deform/handles.h"

#include "base/check.h"

/* In the surface's frame. Welded vertices may start a little apart, and be scaled up. */
static const double SAME_PLACE = 3e-5;

/* A handle whose image is a handle too shares both slots with it, so their mean is symmetric. */
static void add_images(ost_handles *handles, int32_t node_count)
{
    int32_t own_count = handles->grip_count;
    for (int32_t g = 0; g < own_count; g++) {
        ost_grip *own = &handles->grips[g];
        int32_t partner = own->slot < node_count ? handles->partners[own->slot] : -1;
        if (partner < 0)
            continue;
        own->weight = handles->pinned[partner] ? 0.5F : 1;
        handles->grips[handles->grip_count++] = (ost_grip){partner, own->handle, own->weight, true};
    }
    for (int32_t g = own_count; g < handles->grip_count; g++)
        handles->pinned[handles->grips[g].slot] = true;
}

ost_status ost_find_handles(const ost_surface *surface, const ost_slots *slots,
                            int32_t vertex_count, const int32_t *vertices, int32_t count,
                            const ost_plane *mirror, ost_handles *handles, ost_memory *memory,
                            ost_error *error)
{
    if (count == 0)
        return OST_REJECT(error, "there are no handles; give the index of one vertex or more");
    OST_TRY(ost_check_indices("handles", vertices, count, 1, vertex_count, "vertices", error));
    int32_t *first_on = OST_TEMP(memory, int32_t, slots->count);
    *handles = (ost_handles){
        .count = count,
        .vertices = OST_KEEP(memory, int32_t, count),
        .leader = OST_KEEP(memory, int32_t, count),
        .grips = OST_KEEP(memory, ost_grip, (mirror ? 2 : 1) * (int64_t)count),
        .pinned = OST_KEEP(memory, bool, slots->count),
        .partners = mirror ? OST_KEEP(memory, int32_t, surface->node_count) : NULL,
    };
    if (memory->failed)
        return OST_NO_MEMORY;

    bool on_a_face = false;
    for (int32_t h = 0; h < count; h++) {
        int32_t slot = slots->of_vertex[vertices[h]];
        if (!handles->pinned[slot]) {
            handles->pinned[slot] = true;
            handles->grips[handles->grip_count++] = (ost_grip){slot, first_on[slot] = h, 1, false};
        }
        handles->vertices[h] = vertices[h];
        handles->leader[h] = first_on[slot];
        on_a_face |= slot < surface->node_count;
    }
    if (!on_a_face)
        return OST_REJECT(error, "no handle lies on a face, so there is no surface to deform");
    if (!mirror)
        return OST_OK;
    handles->normal = mirror->normal;
    OST_TRY(ost_find_partners(surface, *mirror, NULL, handles->partners, memory));
    add_images(handles, surface->node_count);
    return OST_OK;
}

ost_status ost_move_handles(const ost_handles *handles, const ost_vec3 *shifts, ost_quad *moves,
                            ost_error *error)
{
    for (int32_t h = 0; h < handles->count; h++) {
        int32_t leader = handles->leader[h];
        if (leader == h || ost_distance(shifts[h], shifts[leader]) <= SAME_PLACE)
            continue;
        int32_t a = handles->vertices[leader], b = handles->vertices[h];
        if (a == b)
            return OST_REJECT(error, "vertex %d is given two positions, as handles %d and %d", a,
                              leader, h);
        return OST_REJECT(
            error,
            "vertices %d and %d are one point on a seam, but are given two positions; "
            "move them together, or make the mesh with weld=False",
            a, b);
    }
    for (int32_t g = 0; g < handles->grip_count; g++) {
        ost_grip grip = handles->grips[g];
        ost_vec3 shift = shifts[grip.handle];
        shift = grip.mirrored ? ost_reflect(shift, handles->normal) : shift;
        moves[grip.slot] = ost_quad_add(moves[grip.slot], ost_quad_of(shift), grip.weight);
    }
    return OST_OK;
}
