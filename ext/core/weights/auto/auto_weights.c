#include "weights/auto/auto_weights.h"

#include <string.h>

#include "base/pool.h"
#include "geom/laplacian.h"
#include "sparse/fixed_rows.h"
#include "sparse/pieces.h"
#include "weights/auto/bone_fit.h"
#include "weights/auto/outside.h"
#include "weights/auto/parts.h"
#include "weights/auto/table.h"
#include "weights/sides.h"

/* Work on the matrix, which runs beside other work. */
typedef struct {
    const ost_symmetric *matrix;
    ost_layout layout;
    ost_pieces *pieces;
    ost_memory memory;
    ost_panels factor;
    ost_status status;
    ost_error error;
} factoring;

typedef struct {
    const ost_weights_problem *problem;
    ost_weights_solution *solution;
    ost_progress *progress;
    ost_memory *memory;
    ost_error *error;

    ost_surface *surface;
    ost_bones *bones;
    ost_bones as_given; /* Fitting them would hide that they are outside the mesh. */
    ost_constraints constraints;
    ost_visibility visibility;
    double *areas;
    ost_ownership *owners;
    ost_symmetric matrix;
    ost_entries sources;
    factoring order;
    ost_node_weights marks;
    ost_shell_kinds kinds;
    ost_sides sides;
} binding;

static ost_status next_stage(binding *job, double end)
{
    ost_memory_drop_temporaries(job->memory);
    return ost_progress_stage(job->progress, end);
}

static void order_matrix(void *context, int64_t begin, int64_t end, int worker)
{
    (void)begin, (void)end, (void)worker;
    factoring *order = context;
    order->status = ost_plan_pieces(order->matrix, order->layout, &order->pieces, &order->memory,
                                    &order->error);
}

static void factor_matrix(void *context, int64_t begin, int64_t end, int worker)
{
    (void)begin, (void)end, (void)worker;
    factoring *order = context;
    order->status = ost_factor_pieces(order->pieces, &order->factor, &order->memory, &order->error);
}

static ost_status assemble(binding *job)
{
    ost_surface *surface = job->surface;
    ost_memory *memory = job->memory;
    job->areas = OST_KEEP(memory, double, surface->node_count);
    job->owners = OST_KEEP(memory, ost_ownership, surface->node_count);
    ost_bones *as_given = &job->as_given;
    *as_given = *job->bones;
    as_given->segments = OST_KEEP(memory, ost_segment, as_given->segment_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    memcpy(as_given->segments, job->bones->segments,
           (size_t)as_given->segment_count * sizeof(ost_segment));
    OST_TRY(ost_laplacian_values(surface, &job->matrix, job->areas, memory));
    OST_TRY(next_stage(job, 0.2));
    OST_TRY(ost_build_visibility(surface, &job->visibility, memory));
    OST_TRY(next_stage(job, 0.45));
    ost_withdraw_controls(&job->visibility, job->bones);
    ost_owner_search search = {.surface = surface,
                               .visibility = &job->visibility,
                               .bones = job->bones,
                               .bars = job->constraints.bars};
    OST_TRY(ost_prepare_search(&search, memory));
    OST_TRY(ost_fit_bones(&search, job->areas, job->owners, memory));
    OST_TRY(ost_find_owners(&search, search.nodes, surface->node_count, job->owners, job->progress,
                            memory));
    OST_TRY(next_stage(job, 0.5));
    OST_TRY(ost_add_heat(surface, job->areas, job->owners, &job->matrix, &job->sources, memory));
    const ost_constraints *kept = &job->constraints;
    if (!kept->fixed)
        return OST_OK;
    return ost_fix_rows(&job->matrix, kept->fixed, &kept->known, &job->sources, memory);
}

static ost_status survey_shells(binding *job)
{
    const ost_weights_problem *problem = job->problem;
    ost_owned_surface owned = {job->surface, &job->visibility, job->bones, job->owners, job->areas};
    double outside;
    OST_TRY(ost_measure_outside(&job->visibility, &job->as_given, job->owners, job->areas,
                                job->surface->node_count, &outside, job->memory));
    job->solution->outside_distance = outside * job->surface->unit;
    OST_TRY(ost_sort_shells(&owned, &job->kinds, job->memory));
    if (problem->existing.mesh_count > 0)
        return OST_OK;
    return ost_find_sides(job->surface, &problem->skeleton, &job->sides, job->memory, job->error);
}

static ost_status run_beside(binding *job, ost_loop *aside, ost_status (*work)(binding *))
{
    aside->context = &job->order, aside->count = aside->grain = 1;
    ost_loop_start(aside);
    ost_status status = work(job);
    if (status != OST_OK) {
        ost_loop_abandon(aside);
        return status;
    }
    ost_loop_finish(aside);
    *job->error = job->order.error;
    return job->order.status;
}

/* Ordering the matrix needs only its pattern. */
static ost_status diffuse(binding *job)
{
    OST_TRY(ost_laplacian_pattern(job->surface, &job->matrix, job->memory));
    job->order.matrix = &job->matrix;
    job->order.layout = (ost_layout){job->surface->points, job->surface->shell};
    OST_TRY(run_beside(job, &(ost_loop){.body = order_matrix}, assemble));
    OST_TRY(next_stage(job, 0.75));
    OST_TRY(run_beside(job, &(ost_loop){.body = factor_matrix}, survey_shells));
    OST_TRY(next_stage(job, 0.85));
    return ost_diffuse_heat(&job->order.factor, &job->sources, &job->constraints.known, job->bones,
                            job->owners, &job->solution->node_weights, job->progress, job->memory);
}

static ost_status apply_marks(binding *job)
{
    bool *seeds = OST_TEMP(job->memory, bool, job->surface->node_count), any = false;
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < job->surface->node_count; n++)
        any |= seeds[n] = job->marks.counts[n] > 0;
    ost_paint_state *paint_state = &job->solution->paint_state;
    if (!any)
        return OST_OK;
    OST_TRY(ost_prepare_paint_state(paint_state, job->memory));
    ost_stroke stroke = {.marks = &job->marks, .seeds = seeds, .fixed = job->constraints.fixed};
    return ost_paint(paint_state, &stroke, &job->solution->node_weights, &(ost_progress){0},
                     job->memory, job->error);
}

/* Overrides and kept weights may well be lopsided on purpose. */
static ost_status weight_shells(binding *job)
{
    const ost_weights_problem *problem = job->problem;
    ost_node_weights *weights = &job->solution->node_weights;
    ost_owned_surface owned = {job->surface, &job->visibility, job->bones, job->owners, job->areas};
    job->solution->paint_state =
        (ost_paint_state){job->surface, job->bones, job->owners, .kinds = job->kinds.kinds};
    ost_sides sides = job->sides;
    bool by_hand = problem->kinds != NULL;
    if (sides.joints && by_hand)
        OST_TRY(ost_even_out_sides(&sides, weights, job->memory));
    OST_TRY(next_stage(job, 0.95));
    OST_TRY(ost_weight_parts(&owned, job->constraints.fixed, &job->kinds, weights, job->progress,
                             job->memory, job->error));
    if (sides.joints && !by_hand)
        OST_TRY(ost_even_out_sides(&sides, weights, job->memory));
    return apply_marks(job);
}

static ost_status read_problem(binding *job)
{
    const ost_weights_problem *problem = job->problem;
    ost_memory *memory = job->memory;
    ost_surface *surface = job->surface = OST_KEEP(memory, ost_surface, 1);
    job->bones = OST_KEEP(memory, ost_bones, 1);
    OST_TRY(memory->failed ? OST_NO_MEMORY : ost_build_surface(&problem->mesh, surface, memory));
    OST_TRY(ost_find_bones(&problem->skeleton, &problem->curves, surface, job->bones, memory,
                           job->error));
    OST_TRY(ost_find_constraints(&problem->existing, surface, job->bones, &job->constraints, memory,
                                 job->error));
    OST_TRY(ost_read_marks(&problem->marks, problem->mesh.vertex_count, surface, job->bones,
                           &job->marks, memory, job->error));
    *job->solution = (ost_weights_solution){
        .vertex_faults = surface->vertex_faults,
        .face_faults = surface->face_faults,
        .shell = OST_KEEP(memory, int32_t, problem->mesh.vertex_count),
        .shell_count = surface->shell_count,
        .kinds = job->kinds.kinds = OST_KEEP(memory, uint8_t, surface->shell_count),
        .paint_state = {.surface = surface, .bones = job->bones},
    };
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < problem->mesh.vertex_count; v++) {
        int32_t shell = job->solution->shell[v] =
            surface->node[v] < 0 ? -1 : surface->shell[surface->node[v]];
        if (problem->kinds && problem->kinds[v] > OST_KIND_HANGS)
            return OST_REJECT(job->error, "vertex %d has no kind of shell that is known", v);
        if (problem->kinds && problem->kinds[v] && shell >= 0)
            job->kinds.kinds[shell] = problem->kinds[v];
    }
    return OST_OK;
}

ost_status ost_auto_weights(const ost_weights_problem *problem, ost_weights_solution *solution,
                            ost_progress *progress, ost_memory *memory, ost_error *error)
{
    binding job = {.problem = problem, .solution = solution, .progress = progress};
    job.memory = memory;
    job.error = error;
    OST_TRY(ost_check_mesh(&problem->mesh, error));
    OST_TRY(next_stage(&job, 0.1));
    OST_TRY(read_problem(&job));
    OST_TRY(next_stage(&job, 0.15));
    if (job.surface->node_count > 0) {
        ost_status status = diffuse(&job);
        ost_memory_release(&job.order.memory);
        OST_TRY(status);
        OST_TRY(next_stage(&job, 0.9));
        OST_TRY(weight_shells(&job));
    }
    OST_TRY(next_stage(&job, 1));
    ost_solved_surface solved = {problem,   job.surface,      &job.visibility.surface,
                                 job.bones, &job.constraints, &solution->node_weights};
    OST_TRY(ost_write_table(&solved, &solution->weights, progress, memory));
    return next_stage(&job, 1);
}
