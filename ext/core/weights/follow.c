#include "weights/follow.h"

#include "base/pool.h"
#include "geom/surface_point.h"
#include "weights/spread.h"

typedef struct {
    const ost_following *task;
    ost_bvh bvh;
    ost_patch patch;
    ost_surface_point *seats; /* By free member. */
    double *stiffness;
} riding;

static void find_seats(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const riding *job = context;
    for (int64_t m = begin; m < end; m++)
        job->seats[m] = ost_nearest_surface_point(&job->bvh, job->patch.points[m]);
}

static ost_status tie_to_seats(const riding *job, ost_memory *memory)
{
    const int32_t *shell = job->task->surface->shell, *node = job->patch.node;
    double *closeness = OST_TEMP(memory, double, job->task->surface->shell_count); /* 1 / gap */
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < job->patch.free_count; m++) {
        double gap = ost_max(ost_length(job->seats[m].offset), 1e-12);
        closeness[shell[node[m]]] = ost_max(closeness[shell[node[m]]], 1 / gap);
    }
    for (int32_t m = 0; m < job->patch.free_count; m++) {
        int32_t s = shell[node[m]];
        job->stiffness[m] =
            ost_attachment_stiffness(ost_length(job->seats[m].offset), 1 / closeness[s],
                                     job->task->kinds[s] == OST_KIND_HANGS);
    }
    return OST_OK;
}

static bool is_strange(const ost_surface_point *seat, ost_row own, const ost_node_weights *weights)
{
    double shared = 0;
    for (int k = 0; k < 3 && own.count > 0; k++)
        shared += ost_weight_in(ost_row_of(weights, seat->triangle.v[k]), own.items[0].joint);
    return shared == 0;
}

static ost_status list_targets(const riding *job, const ost_node_weights *weights,
                               ost_entries *targets, ost_memory *memory)
{
    int64_t most = 0;
    for (int32_t m = 0; m < job->patch.free_count; m++) {
        const int32_t *v = job->seats[m].triangle.v, *counts = weights->counts;
        most += counts[v[0]] + counts[v[1]] + counts[v[2]] + counts[job->patch.node[m]];
    }
    OST_TRY(ost_reserve_entries(targets, most, memory));
    for (int32_t m = 0; m < job->patch.free_count; m++) {
        const ost_surface_point *seat = &job->seats[m];
        ost_row own = ost_row_of(weights, job->patch.node[m]);
        if (job->task->wary && is_strange(seat, own, weights)) {
            ost_append_row(targets, m, own, 1);
            continue;
        }
        for (int k = 0; k < 3 && job->stiffness[m] > 0; k++)
            ost_append_row(targets, m, ost_row_of(weights, seat->triangle.v[k]),
                           seat->barycentric[k]);
    }
    return OST_OK;
}

/* Leaves no free member if there is nothing to do. */
static ost_status prepare(riding *job, const ost_node_weights *weights, ost_entries *targets,
                          ost_progress *progress, ost_memory *memory)
{
    const ost_following *task = job->task;
    const ost_surface *surface = task->surface;
    bool *is_free = OST_TEMP(memory, bool, surface->node_count), any = false;
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++)
        any |= is_free[n] = task->rides[surface->shell[n]] && !(task->fixed && task->fixed[n]);
    if (any && task->seating)
        job->bvh = *task->seating;
    else if (any)
        OST_TRY(ost_build_shell_bvh(surface, task->carries, &job->bvh, memory));
    if (job->bvh.triangle_count == 0)
        return OST_OK;

    OST_TRY(ost_cut_patch(surface, is_free, 1, &job->patch, memory));
    job->seats = OST_TEMP(memory, ost_surface_point, job->patch.free_count);
    job->stiffness = OST_TEMP(memory, double, job->patch.free_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_loop loop = {
        .body = find_seats, .context = job, .count = job->patch.free_count, .grain = 64};
    OST_TRY(ost_loop_run_with_progress(&loop, progress));
    OST_TRY(tie_to_seats(job, memory));
    return list_targets(job, weights, targets, memory);
}

ost_status ost_follow(const ost_following *following, ost_node_weights *weights,
                      ost_progress *progress, ost_memory *memory, ost_error *error)
{
    riding job = {.task = following};
    ost_entries targets;
    ost_memory scratch = {0};
    ost_status status = prepare(&job, weights, &targets, progress, &scratch);
    ost_polyharmonic system = {.patch = &job.patch, .order = 1, .stiffness = job.stiffness};
    if (status == OST_OK)
        status = ost_spread_weights(system, &targets, weights, progress, memory, error);
    ost_memory_release(&scratch);
    return status;
}
