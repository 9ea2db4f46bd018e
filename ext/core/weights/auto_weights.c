#include "weights/auto_weights.h"

#include "base/pool.h"
#include "geom/laplacian.h"
#include "sparse/cholesky.h"
#include "weights/outside.h"
#include "weights/rigid.h"

/* Ordering the matrix needs only its pattern, so it runs beside the work on its values. */
typedef struct {
    const ost_symmetric *pattern;
    ost_cholesky *cholesky;
    ost_status status;
    ost_error error;
} ordering;

typedef struct {
    const ost_weights_problem *problem;
    ost_weights_solution *solution;
    ost_progress *progress;
    ost_memory *memory;
    ost_error *error;

    ost_surface surface;
    ost_bones bones;
    ost_sight sight;
    double *areas;
    ost_ownership *owners;
    ost_symmetric matrix;
    ost_entries sources;
    ordering order;
    ost_node_weights node_weights;
} binding;

static ost_status next_stage(binding *job, double end)
{
    ost_memory_drop_temporaries(job->memory);
    return ost_progress_stage(job->progress, end);
}

static void order_matrix(void *context, int64_t begin, int64_t end, int worker)
{
    (void)begin, (void)end, (void)worker;
    ordering *order = context;
    order->status = ost_cholesky_analyse(order->pattern, &order->cholesky, &order->error);
}

static ost_status assemble(binding *job)
{
    ost_surface *surface = &job->surface;
    ost_memory *memory = job->memory;
    job->areas = OST_KEEP(memory, double, surface->node_count);
    job->owners = OST_KEEP(memory, ost_ownership, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(ost_laplacian_values(surface, &job->matrix, job->areas, memory));
    OST_TRY(next_stage(job, 0.2));
    OST_TRY(ost_build_sight(surface, &job->sight, memory));
    OST_TRY(next_stage(job, 0.45));
    OST_TRY(ost_find_owners(surface, &job->sight, &job->bones, job->owners, job->progress, memory));
    OST_TRY(next_stage(job, 0.5));

    double outside;
    OST_TRY(ost_measure_outside(&job->sight.surface, &job->bones, job->owners, job->areas,
                                surface->node_count, &outside, memory));
    job->solution->outside_distance = outside * surface->unit;
    return ost_add_heat(surface, job->areas, job->owners, &job->matrix, &job->sources, memory);
}

static ost_status assemble_and_order(binding *job)
{
    OST_TRY(ost_laplacian_pattern(&job->surface, &job->matrix, job->memory));
    job->order.pattern = &job->matrix;
    ost_loop aside = {.body = order_matrix, .context = &job->order, .count = 1, .grain = 1};
    ost_loop_start(&aside);
    ost_status status = assemble(job);
    if (status != OST_OK) {
        ost_loop_abandon(&aside);
        return status;
    }
    ost_loop_finish(&aside);
    *job->error = job->order.error;
    return job->order.status;
}

static ost_status solve(binding *job)
{
    OST_TRY(assemble_and_order(job));
    OST_TRY(next_stage(job, 0.8));
    ost_supernodal factor;
    OST_TRY(ost_cholesky_factor(job->order.cholesky, &job->matrix, &factor, job->error));
    OST_TRY(next_stage(job, 0.95));
    OST_TRY(ost_diffuse_heat(&factor, &job->sources, &job->bones, job->owners, &job->node_weights,
                             job->progress, job->memory));
    return ost_bind_rigid_shells(&job->surface, job->areas, job->problem->skeleton.count,
                                 &job->node_weights, job->solution->rigid_joint, job->memory);
}

/* The corner of the nearest triangle that is nearest to the point. */
static int32_t nearest_node(const ost_bvh *bvh, ost_vec3 point)
{
    const int32_t *corners = bvh->triangles[ost_nearest_point(bvh, point).triangle].v;
    int32_t best = corners[0];
    for (int k = 1; k < 3; k++) {
        if (ost_distance(bvh->points[corners[k]], point) < ost_distance(bvh->points[best], point))
            best = corners[k];
    }
    return best;
}

/* A loose vertex follows the surface nearest to it, or with no surface the nearest bone. */
static void write_rows(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const binding *job = context;
    const ost_surface *surface = &job->surface;
    const ost_node_weights *found = &job->node_weights;
    for (int32_t v = (int32_t)begin; v < end; v++) {
        int32_t node = surface->node[v];
        job->solution->shell[v] = node < 0 ? -1 : surface->shell[node];
        ost_vec3 point = ost_to_surface_frame(surface, job->problem->mesh.vertices[v]);
        if (surface->node_count == 0) {
            ost_influence only = {job->bones.joint[ost_nearest_bone(&job->bones, point)], 1};
            ost_store_row(&only, 1, &job->solution->weights, v);
            continue;
        }
        if (node < 0)
            node = nearest_node(&job->sight.surface, point);
        ost_store_row(found->items + found->starts[node], found->counts[node],
                      &job->solution->weights, v);
    }
}

static ost_status write_table(binding *job)
{
    const ost_weights_problem *problem = job->problem;
    int32_t width = problem->max_influences, count = problem->mesh.vertex_count;
    for (int32_t n = 0; problem->max_influences <= 0 && n < job->surface.node_count; n++)
        width = job->node_weights.counts[n] > width ? job->node_weights.counts[n] : width;
    width = width > 0 ? width : 1;

    job->solution->weights = (ost_weights){
        .vertex_count = count,
        .width = width,
        .joint_count = problem->skeleton.count,
        .joints = OST_KEEP(job->memory, int32_t, (int64_t)count *width),
        .values = OST_KEEP(job->memory, float, (int64_t)count *width),
    };
    if (job->memory->failed)
        return OST_NO_MEMORY;
    ost_loop loop = {.body = write_rows, .context = job, .count = count, .grain = 4096};
    return ost_loop_run_with_progress(&loop, job->progress);
}

ost_status ost_auto_weights(const ost_weights_problem *problem, ost_weights_solution *solution,
                            ost_progress *progress, ost_memory *memory, ost_error *error)
{
    binding job = {.problem = problem, .solution = solution, .progress = progress};
    job.memory = memory;
    job.error = error;
    OST_TRY(ost_check_mesh(&problem->mesh, error));
    OST_TRY(next_stage(&job, 0.1));
    OST_TRY(ost_build_surface(&problem->mesh, &job.surface, memory));
    OST_TRY(ost_find_bones(&problem->skeleton, &job.surface, &job.bones, memory, error));
    *solution = (ost_weights_solution){
        .vertex_faults = job.surface.vertex_faults,
        .face_faults = job.surface.face_faults,
        .shell = OST_KEEP(memory, int32_t, problem->mesh.vertex_count),
        .shell_count = job.surface.shell_count,
        .rigid_joint = OST_KEEP(memory, int32_t, job.surface.shell_count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(next_stage(&job, 0.15));

    ost_status status = job.surface.node_count > 0 ? solve(&job) : OST_OK;
    ost_cholesky_free(job.order.cholesky);
    OST_TRY(status);
    OST_TRY(next_stage(&job, 1));
    OST_TRY(write_table(&job));
    return next_stage(&job, 1);
}
