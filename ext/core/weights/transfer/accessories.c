#include "weights/transfer/accessories.h"

#include "geom/shell_size.h"
#include "geom/surface_point.h"
#include "weights/follow.h"

/* Builds `cloth`, the BVH of the large shells, and sets `on_cloth` for each small shell that is
 * nearer to the cloth than to the source. `on_cloth` is caller-owned and zeroed, by shell. */
static ost_status find_on_cloth(const ost_accessories *accessories, const bool *large,
                                ost_bvh *cloth, bool *on_cloth, ost_memory *memory)
{
    const ost_surface *surface = accessories->surface;
    double *balance = OST_TEMP(memory, double, surface->shell_count);
    OST_TRY(ost_build_shell_bvh(surface, large, cloth, memory));
    for (int32_t n = 0; cloth->triangle_count > 0 && n < surface->node_count; n++) {
        int32_t s = surface->shell[n];
        if (!large[s])
            balance[s] +=
                accessories->gaps[n] -
                accessories->scale * ost_nearest_point(cloth, surface->points[n]).distance;
        on_cloth[s] = balance[s] > 0;
    }
    return OST_OK;
}

/* Gives each node of a rigid shell the mean of that shell's rows. */
static ost_status make_rigid(const ost_accessories *accessories, const bool *rigid,
                             ost_node_weights *rows, ost_memory *memory)
{
    const ost_surface *surface = accessories->surface;
    int32_t *nodes = OST_TEMP(memory, int32_t, surface->node_count);
    ost_node_weights means, fresh = {.starts = OST_TEMP(memory, int32_t, surface->node_count),
                                     .counts = OST_TEMP(memory, int32_t, surface->node_count)};
    ost_entries entries;
    OST_TRY(ost_reserve_entries(&entries, ost_count_influences(rows), memory));
    for (int32_t n = 0; n < surface->node_count; n++) {
        int32_t s = surface->shell[n];
        if (rigid[s])
            ost_append_row(&entries, s, ost_row_of(rows, n),
                           1.0 / accessories->shells[s].node_count);
    }
    OST_TRY(
        ost_gather_influences(&entries, surface->shell_count, rows->joint_count, &means, memory));
    fresh.items = means.items;
    for (int32_t n = 0; n < surface->node_count; n++) {
        int32_t s = surface->shell[n];
        if (!rigid[s])
            continue;
        fresh.starts[fresh.node_count] = means.starts[s];
        fresh.counts[fresh.node_count] = means.counts[s];
        nodes[fresh.node_count++] = n;
    }
    return ost_replace_rows(rows, nodes, &fresh, memory);
}

ost_status ost_weight_accessories(const ost_accessories *accessories, ost_node_weights *rows,
                                  ost_progress *progress, ost_memory *memory, ost_error *error)
{
    const ost_surface *surface = accessories->surface;
    int32_t count = surface->shell_count;
    bool *large = OST_TEMP(memory, bool, count), *on_cloth = OST_TEMP(memory, bool, count),
         *rigid = OST_TEMP(memory, bool, count), any = false;
    uint8_t *kinds = OST_TEMP(memory, uint8_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < count; s++) {
        large[s] = !ost_is_small_radius(accessories->shells[s].radius * accessories->scale);
        rigid[s] = !large[s] && accessories->outside[s] && ost_is_solid(&accessories->shells[s]);
        any |= !large[s];
    }
    if (!any)
        return OST_OK;
    ost_bvh cloth;
    OST_TRY(find_on_cloth(accessories, large, &cloth, on_cloth, memory));
    OST_TRY(ost_follow(&(ost_follow_problem){surface, large, on_cloth, kinds, NULL, false, &cloth},
                       rows, progress, memory, error));
    /* An open shell on the source itself, such as an eyelash, has to bend with the source. */
    for (int32_t e = 0; e < surface->edges.count; e++) {
        int32_t s = surface->shell[surface->edges.ends[e].low];
        rigid[s] &= on_cloth[s] || ost_side_count(&surface->edges, e) > 1;
    }
    return make_rigid(accessories, rigid, rows, memory);
}
