#include "weights/auto/propose.h"

#include <string.h>

#include "base/task.h"
#include "geom/laplacian.h"
#include "sparse/fixed_rows.h"
#include "sparse/subdomains.h"
#include "weights/auto/attached.h"
#include "weights/auto/bone_fit.h"
#include "weights/auto/eyes.h"
#include "weights/auto/heat.h"
#include "weights/auto/kinds.h"
#include "weights/auto/outside.h"

typedef struct {
    ost_proposal *proposal;
    const ost_constraints *kept;
    ost_progress *progress;
    ost_memory *memory;
    /* Each stage rewinds to this mark, so that the stages' temporaries do not add up. */
    ost_memory_mark start;
    ost_error *error;

    /* The bones before fitting, which would hide that they are outside the mesh. */
    ost_bones as_given;
    ost_entries sources;
    /* The background task that orders and factors. Its memory holds the factor. */
    ost_task solver;
    ost_panels factor;
} propose_work;

static ost_status next_stage(const propose_work *job, double end)
{
    ost_rewind_memory(job->memory, job->start);
    return ost_progress_stage(job->progress, end);
}

static ost_status order_matrix(void *context, ost_memory *memory, ost_error *error)
{
    (void)memory;
    ost_proposal *proposal = ((propose_work *)context)->proposal;
    ost_embedding layout = {proposal->surface->points, proposal->surface->shell};
    return ost_plan_subdomains(&proposal->matrix, layout, &proposal->plan, proposal->plan_memory,
                               error);
}

static ost_status factor_matrix(void *context, ost_memory *memory, ost_error *error)
{
    propose_work *job = context;
    return ost_factor_subdomains(job->proposal->plan, &job->proposal->matrix, &job->factor, memory,
                                 error);
}

static ost_status find_owners(propose_work *job)
{
    ost_proposal *proposal = job->proposal;
    ost_memory *memory = job->memory;
    job->as_given = *proposal->bones;
    job->as_given.segments = OST_KEEP(memory, ost_segment, job->as_given.segment_count);
    proposal->owners = OST_KEEP(memory, ost_ownership, proposal->surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    memcpy(job->as_given.segments, proposal->bones->segments,
           (size_t)job->as_given.segment_count * sizeof(ost_segment));
    ost_collapse_outside_roots(&proposal->visibility, proposal->bones);
    ost_owner_search search = {.surface = proposal->surface,
                               .visibility = &proposal->visibility,
                               .bones = proposal->bones,
                               .bars = proposal->bars};
    OST_TRY(ost_prepare_search(&search, memory));
    proposal->normals = search.normals;
    OST_TRY(ost_fit_bones(&search, proposal->areas, proposal->owners, memory));
    return ost_find_owners(&search, search.nodes, proposal->surface->node_count, proposal->owners,
                           job->progress, memory);
}

static ost_status assemble(propose_work *job)
{
    ost_proposal *proposal = job->proposal;
    const ost_surface *surface = proposal->surface;
    ost_memory *memory = job->memory;
    proposal->areas = OST_KEEP(memory, double, surface->node_count);
    OST_TRY(ost_measure_shells(surface, &proposal->shells, memory));
    OST_TRY(ost_laplacian_values(surface, &proposal->matrix, proposal->areas, memory));
    OST_TRY(next_stage(job, 0.36));
    OST_TRY(ost_build_visibility(surface, &proposal->visibility, memory));
    OST_TRY(next_stage(job, 0.48));
    OST_TRY(ost_find_eyes(proposal, memory));
    OST_TRY(find_owners(job));
    OST_TRY(next_stage(job, 0.5));
    OST_TRY(ost_add_heat(surface, proposal->areas, proposal->owners, &proposal->matrix,
                         &job->sources, memory));
    if (!job->kept)
        return OST_OK;
    return ost_fix_rows(&proposal->matrix, job->kept->fixed, &job->kept->known, &job->sources,
                        memory);
}

/* Finds the proposal's ties. An eyeball has none, since it slides under its lids. */
static ost_status find_ties(ost_proposal *proposal, ost_progress *progress, ost_memory *memory)
{
    ost_ties *ties = &proposal->ties;
    const int32_t *shells = proposal->surface->shell;
    OST_TRY(ost_find_ties(proposal->surface, &proposal->visibility.surface, proposal->normals, ties,
                          progress, memory));
    int32_t kept = 0;
    for (int32_t t = 0; t < ties->count; t++) {
        ost_tie tie = ties->items[kept] = ties->items[t];
        kept += proposal->eyes[shells[tie.node]] < 0 && proposal->eyes[shells[tie.corners[0]]] < 0;
    }
    ties->count = kept;
    return OST_OK;
}

static ost_status survey_shells(const propose_work *job, double *outside)
{
    ost_proposal *proposal = job->proposal;
    OST_TRY(ost_measure_outside(&proposal->visibility, &job->as_given, proposal->owners,
                                proposal->areas, proposal->surface->node_count, outside,
                                job->memory));
    if (proposal->has_ties)
        OST_TRY(find_ties(proposal, job->progress, job->memory));
    return ost_classify_shells(proposal, job->memory);
}

/* Assembles, factors and solves the heat equation. The ordering needs only the matrix's pattern, so
 * it runs in parallel with the assembly. */
static ost_status diffuse(propose_work *job, double *outside)
{
    ost_proposal *proposal = job->proposal;
    proposal->plan_memory = ost_new_memory(job->memory);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(ost_laplacian_pattern(proposal->surface, &proposal->matrix, job->memory));
    ost_task_start(&job->solver, order_matrix, job);
    OST_TRY(ost_task_join(&job->solver, assemble(job), job->error));
    OST_TRY(next_stage(job, 0.58));
    ost_task_start(&job->solver, factor_matrix, job);
    OST_TRY(ost_task_join(&job->solver, survey_shells(job, outside), job->error));
    OST_TRY(next_stage(job, 0.62));
    return ost_diffuse_heat(&job->factor, &job->sources,
                            job->kept ? &job->kept->known : &(ost_entries){0}, proposal->bones,
                            proposal->owners, &proposal->heat, job->progress, job->memory);
}

ost_status ost_propose_weights(ost_proposal *proposal, const ost_constraints *kept, double *outside,
                               ost_progress *progress, ost_memory *memory, ost_error *error)
{
    propose_work job = {
        .proposal = proposal, .kept = kept, .progress = progress, .memory = memory, .error = error};
    job.start = ost_mark_memory(memory);
    OST_TRY(next_stage(&job, 0.33));
    ost_status status = diffuse(&job, outside);
    ost_memory_release(&job.solver.memory);
    OST_TRY(status);
    OST_TRY(next_stage(&job, 0.64));
    proposal->weights = proposal->heat;
    if (proposal->surface->shell_count == 1)
        return OST_OK;
    OST_TRY(ost_copy_rows(&proposal->heat, &proposal->weights, memory));
    return ost_weight_attached_shells(proposal, kept ? kept->fixed : NULL, &proposal->weights,
                                      progress, memory, error);
}
