#include "base/check.h"
#include "weights/edit/edit.h"
#include "weights/spread.h"

ost_status ost_begin_edit(const ost_edit *edit, const ost_mesh *mesh, const bool *left_out,
                          ost_edited_surface *edited, ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_check_mesh(mesh, error));
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(ost_build_surface(mesh, &edited->surface, memory));
    edited->chosen = OST_KEEP(memory, bool, edited->surface.node_count);
    OST_TRY(ost_rows_of_nodes(&edited->surface, &edit->weights, left_out, &edited->rows, memory,
                              error));
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        if (edited->surface.node[v] >= 0)
            edited->chosen[edited->surface.node[v]] |= edit->chosen[v];
    }
    ost_rewind_memory(memory, start);
    return OST_OK;
}

ost_status ost_smooth_weights(const ost_edit *edit, const ost_mesh *mesh, double radius,
                              ost_progress *progress, ost_memory *memory, ost_error *error)
{
    ost_edited_surface edited;
    ost_patch patch;
    ost_entries targets;
    OST_TRY(ost_progress_stage(progress, 1));
    OST_TRY(ost_begin_edit(edit, mesh, NULL, &edited, memory, error));
    OST_TRY(ost_cut_patch(&edited.surface, edited.chosen, 1, &patch, memory));
    double *stiffness = OST_KEEP(memory, double, patch.free_count);
    OST_TRY(ost_reserve_entries(&targets, ost_count_influences(&edited.rows), memory));
    radius = ost_clamp(radius / edited.surface.unit, 1e-9, 10);
    for (int32_t m = 0; m < patch.free_count; m++) {
        stiffness[m] = 1 / (radius * radius);
        ost_append_row(&targets, m, ost_row_of(&edited.rows, patch.node[m]), 1);
    }
    ost_polyharmonic system = {.patch = &patch, .order = 1, .stiffness = stiffness};
    OST_TRY(ost_spread_weights(system, &targets, &edited.rows, progress, memory, error));
    OST_TRY(ost_store_edit(edit, &edited.surface, &edited.rows, edited.chosen, memory));
    return ost_progress_stage(progress, 1);
}

/* Returns the fraction of its new row that a node takes from its mirror image: 0, 1/2 or 1. */
static double share_of_image(const ost_mirroring *options, const ost_surface *surface, int32_t node,
                             int32_t partner)
{
    ost_vec3 from = partner >= 0 ? surface->points[partner]
                                 : ost_to_surface_frame(surface, options->plane.point);
    double side =
        options->source * ost_dot(ost_sub(surface->points[node], from), options->plane.normal);
    return options->source == 0 || partner == node ? 0.5 : side < 0;
}

ost_status ost_mirror_weights(const ost_edit *edit, const ost_mesh *mesh,
                              const ost_mirroring *options, ost_memory *memory, ost_error *error)
{
    int32_t joint_count = edit->weights.joint_count;
    OST_TRY(
        ost_check_indices("images", options->images, joint_count, 1, joint_count, "joints", error));
    OST_TRY(ost_check_finite("mirror", (const double *)&options->plane, 2, 3, error));
    ost_edited_surface edited;
    ost_entries entries;
    OST_TRY(ost_begin_edit(edit, mesh, NULL, &edited, memory, error));
    int32_t *partners = OST_KEEP(memory, int32_t, edited.surface.node_count);
    OST_TRY(ost_reserve_entries(&entries, 2 * ost_count_influences(&edited.rows), memory));
    OST_TRY(ost_find_partners(&edited.surface, options->plane, NULL, partners, memory));

    for (int32_t n = 0; n < edited.surface.node_count; n++) {
        double share = share_of_image(options, &edited.surface, n, partners[n]);
        edited.chosen[n] &= share > 0;
        if (!edited.chosen[n] || partners[n] < 0)
            continue;
        ost_row image = ost_row_of(&edited.rows, partners[n]);
        ost_append_row(&entries, n, ost_row_of(&edited.rows, n), 1 - share);
        for (int32_t i = 0; i < image.count; i++)
            ost_append_entry(&entries, n, options->images[image.items[i].joint],
                             share * image.items[i].value);
    }
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        int32_t node = edited.surface.node[v];
        options->unpaired[v] =
            node < 0 ? edit->chosen[v] : edited.chosen[node] && partners[node] < 0;
    }
    OST_TRY(ost_gather_influences(&entries, edited.surface.node_count, joint_count, &edited.rows,
                                  memory));
    return ost_store_edit(edit, &edited.surface, &edited.rows, edited.chosen, memory);
}
