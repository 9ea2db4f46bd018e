#include "deform/handles.h"

#include "base/check.h"

/* How far the displacements of two handles on one slot may differ, in the surface's frame. Welded
 * vertices may start a little apart, and a handle's matrix may scale that gap up. */
static const double SEAM_TOLERANCE = 3e-5;

/* Adds the mirror image of each constraint. Where a handle's image is a handle too, both slots get
 * the mean of the two displacements, which is symmetric. */
static void add_mirror_images(ost_handles *handles, int32_t node_count)
{
    int32_t original_count = handles->constraint_count;
    for (int32_t g = 0; g < original_count; g++) {
        ost_handle_constraint *original = &handles->constraints[g];
        int32_t partner = original->slot < node_count ? handles->partners[original->slot] : -1;
        if (partner < 0)
            continue;
        original->weight = handles->pinned[partner] ? 0.5F : 1;
        handles->constraints[handles->constraint_count++] =
            (ost_handle_constraint){partner, original->handle, original->weight, true};
    }
    for (int32_t g = original_count; g < handles->constraint_count; g++)
        handles->pinned[handles->constraints[g].slot] = true;
}

ost_status ost_find_handles(const ost_surface *surface, const ost_slots *slots,
                            int32_t vertex_count, const int32_t *vertices, int32_t count,
                            const ost_plane *mirror, ost_handles *handles, ost_memory *memory,
                            ost_error *error)
{
    if (count == 0)
        return OST_REJECT(error, "there are no handles; give the index of one vertex or more");
    OST_TRY(ost_check_indices("handles", vertices, count, 1, vertex_count, "vertices", error));
    int32_t *first_on_slot = OST_TEMP(memory, int32_t, slots->count);
    *handles = (ost_handles){
        .count = count,
        .vertices = OST_KEEP(memory, int32_t, count),
        .leader = OST_KEEP(memory, int32_t, count),
        .constraints = OST_KEEP(memory, ost_handle_constraint, (mirror ? 2 : 1) * (int64_t)count),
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
            handles->constraints[handles->constraint_count++] =
                (ost_handle_constraint){slot, first_on_slot[slot] = h, 1, false};
        }
        handles->vertices[h] = vertices[h];
        handles->leader[h] = first_on_slot[slot];
        on_a_face |= slot < surface->node_count;
    }
    if (!on_a_face)
        return OST_REJECT(error, "no handle lies on a face, so there is no surface to deform");
    if (!mirror)
        return OST_OK;
    handles->normal = mirror->normal;
    OST_TRY(ost_find_partners(surface, *mirror, NULL, handles->partners, memory));
    add_mirror_images(handles, surface->node_count);
    return OST_OK;
}

ost_status ost_move_handles(const ost_handles *handles, const ost_vec3 *shifts,
                            ost_vec4 *displacements, ost_error *error)
{
    for (int32_t h = 0; h < handles->count; h++) {
        int32_t leader = handles->leader[h];
        if (leader == h || ost_distance(shifts[h], shifts[leader]) <= SEAM_TOLERANCE)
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
    for (int32_t g = 0; g < handles->constraint_count; g++) {
        ost_handle_constraint constraint = handles->constraints[g];
        ost_vec3 shift = shifts[constraint.handle];
        shift = constraint.mirrored ? ost_reflect(shift, handles->normal) : shift;
        displacements[constraint.slot] =
            ost_vec4_add(displacements[constraint.slot], ost_vec4_of(shift), constraint.weight);
    }
    return OST_OK;
}
