#include "weights/auto_weights.h"

#include "base/pool.h"
#include "geom/laplacian.h"
#include "sparse/cholesky.h"
#include "sparse/fixed_rows.h"
#include "weights/outside.h"
#include "weights/rigid.h"
#include "weights/table.h"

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
    ost_constraints constraints;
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
    OST_TRY(ost_find_owners(surface, &job->sight, &job->bones, job->constraints.bars, job->owners,
                            job->progress, memory));
    OST_TRY(next_stage(job, 0.5));

    double outside;
    OST_TRY(ost_measure_outside(&job->sight.surface, &job->bones, job->owners, job->areas,
                                surface->node_count, &outside, memory));
    job->solution->outside_distance = outside * surface->unit;
    OST_TRY(ost_add_heat(surface, job->areas, job->owners, &job->matrix, &job->sources, memory));
    const ost_constraints *kept = &job->constraints;
    if (!kept->fixed)
        return OST_OK;
    return ost_fix_rows(&job->matrix, kept->fixed, &kept->known, &job->sources, memory);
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
    return ost_bind_rigid_shells(&job->surface, job->areas, job->constraints.fixed,
                                 job->problem->skeleton.count, &job->node_weights,
                                 job->solution->rigid_joint, job->memory);
}

static ost_status write_solution(binding *job)
{
    const ost_surface *surface = &job->surface;
    for (int32_t v = 0; v < job->problem->mesh.vertex_count; v++)
        job->solution->shell[v] = surface->node[v] < 0 ? -1 : surface->shell[surface->node[v]];
    ost_solved_surface solved = {job->problem, surface,           &job->sight.surface,
                                 &job->bones,  &job->constraints, &job->node_weights};
    return ost_write_table(&solved, &job->solution->weights, job->progress, job->memory);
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
    OST_TRY(ost_find_bones(&problem->skeleton, &problem->curves, &job.surface, &job.bones, memory,
                           error));
    OST_TRY(ost_find_constraints(&problem->existing, &job.surface, &job.bones, &job.constraints,
                                 memory, error));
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
    OST_TRY(write_solution(&job));
    return next_stage(&job, 1);
}
