#include "weights/follow.h"

#include "base/pool.h"
#include "geom/surface_point.h"
#include "weights/spread.h"

typedef struct {
    const ost_follow_problem *problem;
    ost_bvh bvh;
    ost_patch patch;
    /* By free member of the patch: the nearest point on the source shells. */
    ost_surface_point *nearest;
    double *stiffness;
} follow_work;

static void find_nearest(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const follow_work *job = context;
    for (int64_t m = begin; m < end; m++)
        job->nearest[m] = ost_nearest_surface_point(&job->bvh, job->patch.points[m]);
}

static ost_status set_springs(const follow_work *job, ost_memory *memory)
{
    const int32_t *shell = job->problem->surface->shell, *node = job->patch.node;
    /* By shell: 1 over its least gap. */
    double *closeness = OST_TEMP(memory, double, job->problem->surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < job->patch.free_count; m++) {
        double gap = ost_max(ost_length(job->nearest[m].offset), 1e-12);
        closeness[shell[node[m]]] = ost_max(closeness[shell[node[m]]], 1 / gap);
    }
    for (int32_t m = 0; m < job->patch.free_count; m++) {
        int32_t s = shell[node[m]];
        job->stiffness[m] =
            ost_attachment_stiffness(ost_length(job->nearest[m].offset), 1 / closeness[s],
                                     ost_policy_of(job->problem->kinds[s]).dangles);
    }
    return OST_OK;
}

/* Whether the surface at the point has no weight on the main joint of `own`. */
static bool lacks_main_joint(const ost_surface_point *point, ost_row own,
                             const ost_node_weights *weights)
{
    double shared = 0;
    for (int k = 0; k < 3 && own.count > 0; k++)
        shared += ost_weight_in(ost_row_of(weights, point->triangle.v[k]), own.items[0].joint);
    return shared == 0;
}

static ost_status list_targets(const follow_work *job, const ost_node_weights *weights,
                               ost_entries *targets, ost_memory *memory)
{
    int64_t most = 0;
    for (int32_t m = 0; m < job->patch.free_count; m++) {
        const int32_t *v = job->nearest[m].triangle.v, *counts = weights->counts;
        most += counts[v[0]] + counts[v[1]] + counts[v[2]] + counts[job->patch.node[m]];
    }
    OST_TRY(ost_reserve_entries(targets, most, memory));
    for (int32_t m = 0; m < job->patch.free_count; m++) {
        const ost_surface_point *point = &job->nearest[m];
        ost_row own = ost_row_of(weights, job->patch.node[m]);
        if (job->problem->keeps_own_joint && lacks_main_joint(point, own, weights)) {
            ost_append_row(targets, m, own, 1);
            continue;
        }
        for (int k = 0; k < 3 && job->stiffness[m] > 0; k++)
            ost_append_row(targets, m, ost_row_of(weights, point->triangle.v[k]),
                           point->barycentric[k]);
    }
    return OST_OK;
}

/* Cuts the patch of target nodes, and finds their springs and target rows. The patch has no free
 * member if there is no target or no source. The job's `nearest`
 * and `stiffness` are temporaries of `memory`. */
static ost_status prepare(follow_work *job, const ost_node_weights *weights, ost_entries *targets,
                          ost_progress *progress, ost_memory *memory)
{
    const ost_follow_problem *problem = job->problem;
    const ost_surface *surface = problem->surface;
    bool *is_free = OST_TEMP(memory, bool, surface->node_count), any = false;
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++)
        any |= is_free[n] =
            problem->is_target[surface->shell[n]] && !(problem->fixed && problem->fixed[n]);
    if (any && problem->source_bvh)
        job->bvh = *problem->source_bvh;
    else if (any)
        OST_TRY(ost_build_shell_bvh(surface, problem->is_source, &job->bvh, memory));
    if (job->bvh.triangle_count == 0)
        return OST_OK;

    OST_TRY(ost_cut_patch(surface, is_free, 1, &job->patch, memory));
    job->nearest = OST_TEMP(memory, ost_surface_point, job->patch.free_count);
    job->stiffness = OST_TEMP(memory, double, job->patch.free_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_loop loop = {
        .body = find_nearest, .context = job, .count = job->patch.free_count, .grain = 64};
    OST_TRY(ost_loop_run_with_progress(&loop, progress));
    OST_TRY(set_springs(job, memory));
    return list_targets(job, weights, targets, memory);
}

ost_status ost_follow(const ost_follow_problem *problem, ost_node_weights *weights,
                      ost_progress *progress, ost_memory *memory, ost_error *error)
{
    follow_work job = {.problem = problem};
    ost_entries targets;
    ost_memory scratch = {0};
    ost_status status = prepare(&job, weights, &targets, progress, &scratch);
    ost_polyharmonic system = {.patch = &job.patch, .order = 1, .stiffness = job.stiffness};
    if (status == OST_OK)
        status = ost_spread_weights(system, &targets, weights, progress, memory, error);
    ost_memory_release(&scratch);
    return status;
}
