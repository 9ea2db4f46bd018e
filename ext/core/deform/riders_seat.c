/* Sorts the riders into kinds, and finds their seats. */
#include "base/pool.h"
#include "deform/riders.h"
#include "geom/shells.h"

/* Radii, in the surface's frame. A solid shell is rigid up to 21 cm across on a human, and any
 * shell up to 1.4 cm. Between the two, a sheet such as a brow must bend with the skin. */
static const double LARGEST_SOLID = 0.075, LARGEST_SPECK = 0.005;

/* A follower is tied to its seat by one over the square of the gap, taken between these. */
static const double LEAST_GAP = 1e-3, WIDEST_GAP = 1;

static const double BENCH_SLACK = 1e-2; /* A sliver must not steer its neighbours. */

enum { MOST_SAMPLES = 64 };

typedef struct {
    const ost_mesh *mesh;
    const ost_slots *slots;
    ost_riders *riders;
    ost_shell *shells;
    uint8_t *shell_rides;
    ost_memory *memory;
} seating;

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

static ost_ride ride_of(const ost_shell *shell, int32_t nodes_in_region)
{
    if (nodes_in_region < shell->node_count)
        return nodes_in_region > 0 ? OST_SLOT_FOLLOWS : OST_SLOT_STILL;
    double largest = ost_is_solid(shell) ? LARGEST_SOLID : LARGEST_SPECK;
    return shell->radius < largest ? OST_SLOT_RIGID : OST_SLOT_FOLLOWS;
}

static ost_status sort_into_kinds(seating *job, const bool *pinned, const bool *region)
{
    const ost_surface *surface = job->riders->surface;
    int32_t *inside = OST_TEMP(job->memory, int32_t, surface->shell_count);
    job->shell_rides = OST_TEMP(job->memory, uint8_t, surface->shell_count);
    job->riders->rides = OST_KEEP(job->memory, uint8_t, job->slots->count);
    OST_TRY(ost_measure_shells(surface, &job->shells, job->memory));
    for (int32_t n = 0; n < surface->node_count; n++) {
        inside[surface->shell[n]] += !region || region[n];
        if (pinned[n])
            job->shell_rides[surface->shell[n]] = OST_SLOT_HELD;
    }
    for (int32_t s = 0; s < surface->shell_count; s++) {
        if (job->shell_rides[s] != OST_SLOT_HELD)
            job->shell_rides[s] = (uint8_t)ride_of(&job->shells[s], inside[s]);
    }
    for (int32_t slot = 0; slot < job->slots->count; slot++) {
        uint8_t ride =
            slot < surface->node_count ? job->shell_rides[surface->shell[slot]] : OST_SLOT_LOOSE;
        job->riders->rides[slot] = pinned[slot]              ? OST_SLOT_HELD
                                   : !region || region[slot] ? ride
                                                             : OST_SLOT_STILL;
    }
    return OST_OK;
}

/* Followers carry too, once they have moved: a button sits on the coat, not on the body. */
static ost_status build_carriers(const seating *job, bool followers_too, ost_bvh *bvh,
                                 ost_memory *scratch)
{
    const ost_surface *surface = job->riders->surface;
    bool *chosen = OST_TEMP(scratch, bool, surface->shell_count);
    if (scratch->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < surface->shell_count; s++)
        chosen[s] = job->shell_rides[s] == OST_SLOT_HELD ||
                    (followers_too && job->shell_rides[s] == OST_SLOT_FOLLOWS);
    return ost_build_shell_bvh(surface, chosen, bvh, scratch);
}

static ost_status build_bench(const seating *job, const ost_surface_point *seats, int32_t count,
                              ost_bench *bench)
{
    bool *used = OST_TEMP(job->memory, bool, job->riders->surface->node_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < count; i++) {
        const int32_t *v = seats[i].triangle.v;
        used[v[0]] = used[v[1]] = used[v[2]] = true;
    }
    OST_TRY(ost_cut_patch(job->riders->surface, used, 1, &bench->patch, job->memory));
    return ost_measure_patch(&bench->patch, BENCH_SLACK, &bench->metric, job->memory);
}

typedef struct {
    const ost_bvh *bvh;
    ost_riders *riders;
    double *stiffness;
} searching;

static void find_seats(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const searching *job = context;
    for (int64_t m = begin; m < end; m++) {
        job->riders->seats[m] = ost_nearest_surface_point(job->bvh, job->riders->patch.points[m]);
        double gap = ost_clamp(ost_length(job->riders->seats[m].offset), LEAST_GAP, WIDEST_GAP);
        job->stiffness[m] = 1 / (gap * gap);
    }
}

static ost_status seat_followers(const seating *job, ost_progress *progress, ost_memory *scratch,
                                 ost_error *error)
{
    ost_riders *riders = job->riders;
    bool *follows = OST_TEMP(job->memory, bool, riders->surface->node_count), any = false;
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < riders->surface->node_count; n++)
        any |= follows[n] = riders->rides[n] == OST_SLOT_FOLLOWS;
    if (!any)
        return OST_OK;

    ost_bvh bvh;
    OST_TRY(ost_cut_patch(riders->surface, follows, 1, &riders->patch, job->memory));
    OST_TRY(build_carriers(job, false, &bvh, scratch));
    int32_t count = riders->patch.free_count;
    searching search = {&bvh, riders, OST_KEEP(job->memory, double, count)};
    riders->seats = OST_KEEP(job->memory, ost_surface_point, count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    ost_loop loop = {.body = find_seats, .context = &search, .count = count, .grain = 512};
    OST_TRY(ost_loop_run_with_progress(&loop, progress));
    OST_TRY(build_bench(job, riders->seats, count, &riders->followers_bench));
    riders->membrane =
        (ost_polyharmonic){.patch = &riders->patch, .order = 1, .stiffness = search.stiffness};
    return ost_factor_polyharmonic(&riders->membrane, progress, job->memory, error);
}

static ost_status list_rigid_shells(const seating *job)
{
    ost_riders *riders = job->riders;
    const ost_surface *surface = riders->surface;
    int32_t *next = OST_TEMP(job->memory, int32_t, surface->shell_count), node_count = 0;
    int32_t *starts = OST_KEEP(job->memory, int32_t, surface->shell_count + 1);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < surface->shell_count; s++) {
        if (job->shell_rides[s] != OST_SLOT_RIGID)
            continue;
        next[s] = node_count;
        starts[++riders->rigid_count] = node_count += job->shells[s].node_count;
    }
    int32_t most = node_count + job->slots->count - surface->node_count;
    riders->rigid_nodes = (ost_groups){starts, OST_KEEP(job->memory, int32_t, node_count)};
    riders->first_sample = OST_KEEP(job->memory, int32_t, riders->rigid_count + 1);
    riders->samples = OST_KEEP(job->memory, ost_passenger, most);
    riders->sample_seats = OST_KEEP(job->memory, ost_surface_point, most);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (riders->rides[n] == OST_SLOT_RIGID)
            riders->rigid_nodes.items[next[surface->shell[n]]++] = n;
    }
    return OST_OK;
}

/* Those nearest to the carrier steer the most. */
static void sample_shell(const seating *job, const ost_bvh *bvh, int32_t r)
{
    ost_riders *riders = job->riders;
    const int32_t *nodes = riders->rigid_nodes.items + riders->rigid_nodes.starts[r];
    const ost_shell *shell = &job->shells[riders->surface->shell[nodes[0]]];
    int32_t count = shell->node_count < 2 * MOST_SAMPLES ? shell->node_count : MOST_SAMPLES;
    ost_passenger *samples = riders->samples + riders->sample_count;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t node = nodes[i * shell->node_count / count];
        ost_surface_point seat = ost_nearest_surface_point(bvh, riders->surface->points[node]);
        double gap = ost_length(seat.offset) + ost_max(shell->radius / 4, 1e-12);
        samples[i] = (ost_passenger){node, 1 / (gap * gap)};
        riders->sample_seats[riders->sample_count + i] = seat;
        sum += samples[i].weight;
    }
    for (int32_t i = 0; i < count; i++)
        samples[i].weight /= sum;
    riders->first_sample[r + 1] = riders->sample_count += count;
}

static ost_status seat_the_rest(const seating *job, ost_memory *scratch)
{
    ost_riders *riders = job->riders;
    OST_TRY(list_rigid_shells(job));
    if (riders->rigid_count == 0 && job->slots->count == riders->surface->node_count)
        return OST_OK;
    ost_bvh bvh;
    OST_TRY(build_carriers(job, true, &bvh, scratch));
    for (int32_t r = 0; r < riders->rigid_count; r++)
        sample_shell(job, &bvh, r);
    for (int32_t v = 0; v < job->mesh->vertex_count; v++) {
        int32_t slot = job->slots->of_vertex[v];
        if (riders->rides[slot] != OST_SLOT_LOOSE)
            continue;
        ost_vec3 point = ost_to_surface_frame(riders->surface, job->mesh->vertices[v]);
        riders->sample_seats[riders->sample_count] = ost_nearest_surface_point(&bvh, point);
        riders->samples[riders->sample_count++] = (ost_passenger){slot, 1};
    }
    return build_bench(job, riders->sample_seats, riders->sample_count, &riders->samples_bench);
}

ost_status ost_seat_riders(const ost_mesh *mesh, const ost_surface *surface, const ost_slots *slots,
                           const bool *pinned, const bool *region, ost_riders *riders,
                           ost_progress *progress, ost_memory *memory, ost_error *error)
{
    *riders = (ost_riders){.surface = surface};
    seating job = {.mesh = mesh, .slots = slots, .riders = riders, .memory = memory};
    OST_TRY(sort_into_kinds(&job, pinned, region));
    ost_memory scratch = {0};
    ost_status status = seat_followers(&job, progress, &scratch, error);
    ost_memory_release(&scratch);
    if (status == OST_OK)
        status = seat_the_rest(&job, &scratch);
    ost_memory_release(&scratch);
    return status;
}

ost_status ost_factor_held(const ost_riders *riders, const bool *pinned, int order,
                           ost_patch *patch, ost_polyharmonic *system, ost_progress *progress,
                           ost_memory *memory, ost_error *error)
{
    ost_memory_mark start = ost_mark_memory(memory);
    bool *is_free = OST_TEMP(memory, bool, riders->surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < riders->surface->node_count; n++)
        is_free[n] = riders->rides[n] == OST_SLOT_HELD && !pinned[n];
    OST_TRY(ost_cut_patch(riders->surface, is_free, order > 2 ? order : 2, patch, memory));
    ost_rewind_memory(memory, start);
    *system = (ost_polyharmonic){.patch = patch, .order = order};
    return ost_factor_polyharmonic(system, progress, memory, error);
}
