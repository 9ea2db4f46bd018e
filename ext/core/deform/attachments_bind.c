/* Gives each slot its role, and finds the surface points that the attachments are bound to. */
#include "base/pool.h"
#include "deform/attachments.h"
#include "geom/shell_size.h"

/* The stiffness of a follower's spring is 1 / gap^2, with the gap to the carrier clamped between
 * these two distances. */
static const double MIN_GAP = 1e-3, MAX_GAP = 1;

/* Rounds out the slivers of a support patch, which would otherwise
 * dominate the fitted rotations. */
static const double SUPPORT_SLACK = 1e-2;

enum { MAX_SAMPLES = 64 };

typedef struct {
    const ost_mesh *mesh;
    const ost_slots *slots;
    ost_attachments *attachments;
    ost_shell *shells;
    uint8_t *shell_roles;
    ost_memory *memory;
} bind_work;

ost_status ost_number_slots(const ost_surface *surface, int32_t vertex_count, ost_slots *slots,
                            ost_memory *memory)
{
    *slots = (ost_slots){surface->node_count, OST_KEEP(memory, int32_t, vertex_count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < vertex_count; v++)
        slots->of_vertex[v] = surface->node[v] >= 0 ? surface->node[v] : slots->count++;
    return OST_OK;
}

static ost_slot_role ride_of(const ost_shell *shell, int32_t nodes_in_region)
{
    if (nodes_in_region < shell->node_count)
        return nodes_in_region > 0 ? OST_SLOT_FOLLOWS : OST_SLOT_STILL;
    return ost_deforms_rigidly(shell) ? OST_SLOT_RIGID : OST_SLOT_FOLLOWS;
}

/* Fills in the role of every slot. `shells` and `shell_roles` are left in `work` as temporaries. */
static ost_status assign_roles(bind_work *work, const bool *pinned, const bool *region)
{
    const ost_surface *surface = work->attachments->surface;
    int32_t *inside = OST_TEMP(work->memory, int32_t, surface->shell_count);
    work->shell_roles = OST_TEMP(work->memory, uint8_t, surface->shell_count);
    work->attachments->roles = OST_KEEP(work->memory, uint8_t, work->slots->count);
    OST_TRY(ost_measure_shells(surface, &work->shells, work->memory));
    for (int32_t n = 0; n < surface->node_count; n++) {
        inside[surface->shell[n]] += !region || region[n];
        if (pinned[n])
            work->shell_roles[surface->shell[n]] = OST_SLOT_HELD;
    }
    for (int32_t s = 0; s < surface->shell_count; s++) {
        if (work->shell_roles[s] != OST_SLOT_HELD)
            work->shell_roles[s] = (uint8_t)ride_of(&work->shells[s], inside[s]);
    }
    for (int32_t slot = 0; slot < work->slots->count; slot++) {
        uint8_t role =
            slot < surface->node_count ? work->shell_roles[surface->shell[slot]] : OST_SLOT_LOOSE;
        work->attachments->roles[slot] = pinned[slot]              ? OST_SLOT_HELD
                                         : !region || region[slot] ? role
                                                                   : OST_SLOT_STILL;
    }
    return OST_OK;
}

/* Builds `bvh`, in `scratch`, over the shells that have a handle. Followers can be carriers too,
 * once they have moved: a button sits on the coat, not on the body. */
static ost_status build_carrier_bvh(const bind_work *work, bool followers_too, ost_bvh *bvh,
                                    ost_memory *scratch)
{
    const ost_surface *surface = work->attachments->surface;
    bool *chosen = OST_TEMP(scratch, bool, surface->shell_count);
    if (scratch->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < surface->shell_count; s++)
        chosen[s] = work->shell_roles[s] == OST_SLOT_HELD ||
                    (followers_too && work->shell_roles[s] == OST_SLOT_FOLLOWS);
    return ost_build_shell_bvh(surface, chosen, bvh, scratch);
}

static ost_status build_support(const bind_work *work, const ost_surface_point *surface_points,
                                int32_t count, ost_support_patch *support)
{
    bool *used = OST_TEMP(work->memory, bool, work->attachments->surface->node_count);
    if (work->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < count; i++) {
        const int32_t *v = surface_points[i].triangle.v;
        used[v[0]] = used[v[1]] = used[v[2]] = true;
    }
    OST_TRY(ost_cut_patch(work->attachments->surface, used, 1, &support->patch, work->memory));
    return ost_measure_patch(&support->patch, SUPPORT_SLACK, &support->metric, work->memory);
}

typedef struct {
    const ost_bvh *bvh;
    ost_attachments *attachments;
    double *stiffness;
} search_work;

static void find_surface_points(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const search_work *work = context;
    for (int64_t m = begin; m < end; m++) {
        work->attachments->surface_points[m] =
            ost_nearest_surface_point(work->bvh, work->attachments->patch.points[m]);
        double gap =
            ost_clamp(ost_length(work->attachments->surface_points[m].offset), MIN_GAP, MAX_GAP);
        work->stiffness[m] = 1 / (gap * gap);
    }
}

static ost_status bind_followers(const bind_work *work, ost_progress *progress, ost_memory *scratch,
                                 ost_error *error)
{
    ost_attachments *attachments = work->attachments;
    bool *follows = OST_TEMP(work->memory, bool, attachments->surface->node_count), any = false;
    if (work->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < attachments->surface->node_count; n++)
        any |= follows[n] = attachments->roles[n] == OST_SLOT_FOLLOWS;
    if (!any)
        return OST_OK;

    ost_bvh bvh;
    OST_TRY(ost_cut_patch(attachments->surface, follows, 1, &attachments->patch, work->memory));
    OST_TRY(build_carrier_bvh(work, false, &bvh, scratch));
    int32_t count = attachments->patch.free_count;
    search_work search = {&bvh, attachments, OST_KEEP(work->memory, double, count)};
    attachments->surface_points = OST_KEEP(work->memory, ost_surface_point, count);
    if (work->memory->failed)
        return OST_NO_MEMORY;
    ost_loop loop = {.body = find_surface_points, .context = &search, .count = count, .grain = 512};
    OST_TRY(ost_loop_run_with_progress(&loop, progress));
    OST_TRY(
        build_support(work, attachments->surface_points, count, &attachments->follower_support));
    attachments->membrane =
        (ost_polyharmonic){.patch = &attachments->patch, .order = 1, .stiffness = search.stiffness};
    return ost_factor_polyharmonic(&attachments->membrane, progress, work->memory, error);
}

static ost_status list_rigid_shells(const bind_work *work)
{
    ost_attachments *attachments = work->attachments;
    const ost_surface *surface = attachments->surface;
    int32_t *next = OST_TEMP(work->memory, int32_t, surface->shell_count), node_count = 0;
    int32_t *starts = OST_KEEP(work->memory, int32_t, surface->shell_count + 1);
    if (work->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < surface->shell_count; s++) {
        if (work->shell_roles[s] != OST_SLOT_RIGID)
            continue;
        next[s] = node_count;
        starts[++attachments->rigid_count] = node_count += work->shells[s].node_count;
    }
    int32_t capacity = node_count + work->slots->count - surface->node_count;
    attachments->rigid_nodes = (ost_groups){starts, OST_KEEP(work->memory, int32_t, node_count)};
    attachments->first_sample = OST_KEEP(work->memory, int32_t, attachments->rigid_count + 1);
    attachments->samples = OST_KEEP(work->memory, ost_weighted_sample, capacity);
    attachments->sample_points = OST_KEEP(work->memory, ost_surface_point, capacity);
    if (work->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (attachments->roles[n] == OST_SLOT_RIGID)
            attachments->rigid_nodes.items[next[surface->shell[n]]++] = n;
    }
    return OST_OK;
}

/* Samples the nodes of rigid shell `r`. The samples nearest to the carrier weigh the most. */
static void sample_shell(const bind_work *work, const ost_bvh *bvh, int32_t r)
{
    ost_attachments *attachments = work->attachments;
    const int32_t *nodes = attachments->rigid_nodes.items + attachments->rigid_nodes.starts[r];
    const ost_shell *shell = &work->shells[attachments->surface->shell[nodes[0]]];
    int32_t count = shell->node_count < 2 * MAX_SAMPLES ? shell->node_count : MAX_SAMPLES;
    ost_weighted_sample *samples = attachments->samples + attachments->sample_count;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t node = nodes[i * shell->node_count / count];
        ost_surface_point surface_point =
            ost_nearest_surface_point(bvh, attachments->surface->points[node]);
        double gap = ost_length(surface_point.offset) + ost_max(shell->radius / 4, 1e-12);
        samples[i] = (ost_weighted_sample){node, 1 / (gap * gap)};
        attachments->sample_points[attachments->sample_count + i] = surface_point;
        sum += samples[i].weight;
    }
    for (int32_t i = 0; i < count; i++)
        samples[i].weight /= sum;
    attachments->first_sample[r + 1] = attachments->sample_count += count;
}

static ost_status bind_rigid_and_loose(const bind_work *work, ost_memory *scratch)
{
    ost_attachments *attachments = work->attachments;
    OST_TRY(list_rigid_shells(work));
    if (attachments->rigid_count == 0 && work->slots->count == attachments->surface->node_count)
        return OST_OK;
    ost_bvh bvh;
    OST_TRY(build_carrier_bvh(work, true, &bvh, scratch));
    for (int32_t r = 0; r < attachments->rigid_count; r++)
        sample_shell(work, &bvh, r);
    for (int32_t v = 0; v < work->mesh->vertex_count; v++) {
        int32_t slot = work->slots->of_vertex[v];
        if (attachments->roles[slot] != OST_SLOT_LOOSE)
            continue;
        ost_vec3 point = ost_to_surface_frame(attachments->surface, work->mesh->vertices[v]);
        attachments->sample_points[attachments->sample_count] =
            ost_nearest_surface_point(&bvh, point);
        attachments->samples[attachments->sample_count++] = (ost_weighted_sample){slot, 1};
    }
    return build_support(work, attachments->sample_points, attachments->sample_count,
                         &attachments->sample_support);
}

ost_status ost_bind_attachments(const ost_mesh *mesh, const ost_surface *surface,
                                const ost_slots *slots, const bool *pinned, const bool *region,
                                ost_attachments *attachments, ost_progress *progress,
                                ost_memory *memory, ost_error *error)
{
    *attachments = (ost_attachments){.surface = surface};
    bind_work work = {.mesh = mesh, .slots = slots, .attachments = attachments, .memory = memory};
    OST_TRY(assign_roles(&work, pinned, region));
    ost_memory scratch = {0};
    ost_status status = bind_followers(&work, progress, &scratch, error);
    ost_memory_release(&scratch);
    if (status == OST_OK)
        status = bind_rigid_and_loose(&work, &scratch);
    ost_memory_release(&scratch);
    return status;
}

ost_status ost_factor_held(const ost_attachments *attachments, const bool *pinned, int order,
                           ost_patch *patch, ost_polyharmonic *system, ost_progress *progress,
                           ost_memory *memory, ost_error *error)
{
    ost_memory_mark start = ost_mark_memory(memory);
    bool *is_free = OST_TEMP(memory, bool, attachments->surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < attachments->surface->node_count; n++)
        is_free[n] = attachments->roles[n] == OST_SLOT_HELD && !pinned[n];
    OST_TRY(ost_cut_patch(attachments->surface, is_free, order > 2 ? order : 2, patch, memory));
    ost_rewind_memory(memory, start);
    *system = (ost_polyharmonic){.patch = patch, .order = order};
    return ost_factor_polyharmonic(system, progress, memory, error);
}
