#include "weights/auto/refine.h"

#include "base/task.h"
#include "weights/auto/face.h"
#include "weights/auto/heat.h"
#include "weights/auto/rigid.h"
#include "weights/diffusion_step.h"

/* The diffusion step's radius is this fraction of the distance to the bone,
 * clamped between the two lengths. */
static const double RADIUS_SHARE = 0.2, LEAST_RADIUS = 0.0015, GREATEST_RADIUS = 0.014;

/* The diffusion radius grows by up to IF_STIFF times itself where the surface is likely to be on
 * one bone, and by IF_RIGID times where the whole shell is.
 * That evens out weights that would shear it. */
static const double IF_STIFF = 2.5, IF_RIGID = 3;

/* A tie would leave a crease if it closed its mismatch within the usual radius. For each unit of
 * mismatch, the radius grows by IF_MISMATCHED times the distance to the bone,
 * counted up to FARTHEST_BONE. */
static const double IF_MISMATCHED = 0.45, FARTHEST_BONE = 0.1;

/* Diffusion leaks a little weight into surface that should be on one bone. Raising the weights
 * there to a power of up to 1 + SHARPENING takes it out again. */
static const float SHARPENING = 0.7F;

typedef struct {
    const ost_proposal *proposal;
    const ost_sides *sides;
    ost_correction correction;
    ost_diffusion_step diffusion;
    ost_task planner;
    ost_memory scratch;
} refine_work;

static ost_status plan_diffusion(void *diffusion, ost_memory *memory, ost_error *error)
{
    return ost_plan_diffusion_step(diffusion, memory, error);
}

/* Averages the correction with its mirror image. The two sides are sampled differently, so their
 * mean is both symmetric and the better estimate. */
static ost_status average_sides(refine_work *job)
{
    ost_correction *correction = &job->correction;
    if (!job->sides->joints)
        return OST_OK;
    for (int32_t n = 0; n < correction->weights.node_count; n++) {
        int32_t image = job->sides->nodes[n];
        if (image > n)
            correction->rigid[n] = correction->rigid[image] =
                (correction->rigid[n] + correction->rigid[image]) / 2;
    }
    return ost_symmetrize_weights(job->sides, &correction->weights, &job->scratch);
}

static float radius_at(const refine_work *job, int32_t node)
{
    const ost_correction *correction = &job->correction;
    double distance = job->proposal->owners[node].distance, rigid = correction->rigid[node];
    double usual = ost_clamp(RADIUS_SHARE * distance, LEAST_RADIUS, GREATEST_RADIUS);
    usual *= correction->uncorrected ? 1 - correction->uncorrected[node] : 1;
    return (float)(usual * (1 + IF_STIFF * correction->stiff[node] + IF_RIGID * rigid * rigid) +
                   IF_MISMATCHED * ost_min(distance, FARTHEST_BONE) * correction->mismatch[node]);
}

static void sharpen_rows(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const ost_correction *correction = context;
    for (int64_t n = begin; n < end; n++) {
        ost_row row = ost_row_of(&correction->weights, n);
        float power = 1 + SHARPENING * correction->sharpness[n];
        for (int32_t i = 0; row.count > 1 && i < row.count; i++)
            row.items[i].value = powf(row.items[i].value, power);
        double sum = ost_row_sum(row);
        for (int32_t i = 0; i < row.count; i++)
            row.items[i].value = (float)(row.items[i].value / sum);
    }
}

static ost_status correct(refine_work *job, const ost_parameters *model, int32_t **rigid_joints,
                          ost_progress *progress, ost_memory *memory)
{
    const ost_proposal *proposal = job->proposal;
    const ost_surface *surface = proposal->surface;
    ost_correction *correction = &job->correction;
    OST_TRY(ost_correct_proposal(proposal, model, correction, progress, &job->scratch));
    OST_TRY(ost_keep_face_proposal(proposal, correction, &job->scratch));
    OST_TRY(average_sides(job));
    OST_TRY(ost_choose_rigid_shells(proposal, &correction->weights, correction->rigid, rigid_joints,
                                    memory));
    ost_bind_rigid_shells(surface, *rigid_joints, &correction->weights);
    ost_weaken_grazing_ties(proposal, &correction->weights, *rigid_joints);

    float *radii = OST_KEEP(&job->scratch, float, surface->node_count);
    bool *pinned = OST_KEEP(&job->scratch, bool, surface->node_count);
    bool *light = OST_KEEP(&job->scratch, bool, surface->node_count);
    if (job->scratch.failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++) {
        radii[n] = radius_at(job, n);
        pinned[n] = (*rigid_joints)[surface->shell[n]] >= 0;
        light[n] = !pinned[n] && ost_is_large_loose_shell(proposal, surface->shell[n]);
    }
    job->diffusion.radii = radii, job->diffusion.pinned = pinned, job->diffusion.light = light;
    /* The sharpness is smoothed too, or the cells' outlines would show in the weights. */
    job->diffusion.field = correction->sharpness;
    return OST_OK;
}

static ost_status refine(refine_work *job, const ost_parameters *model, int32_t **rigid_joints,
                         ost_progress *progress, ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_progress_stage(progress, 0.78));
    ost_task_start(&job->planner, plan_diffusion, &job->diffusion);
    OST_TRY(
        ost_task_join(&job->planner, correct(job, model, rigid_joints, progress, memory), error));
    if (job->diffusion.plan != job->proposal->plan)
        ost_memory_release(job->proposal->plan_memory);
    OST_TRY(ost_progress_stage(progress, 0.88));
    OST_TRY(ost_run_diffusion_step(&job->diffusion, &job->correction.weights, progress,
                                   &job->planner.memory, memory, error));
    ost_loop_run(&(ost_loop){.body = sharpen_rows,
                             .context = &job->correction,
                             .count = job->correction.weights.node_count,
                             .grain = 1024});
    return OST_OK;
}

ost_status ost_refine_weights(const ost_proposal *proposal, const ost_parameters *model,
                              const ost_sides *sides, ost_node_weights *weights,
                              int32_t **rigid_joints, ost_progress *progress, ost_memory *memory,
                              ost_error *error)
{
    refine_work job = {
        .proposal = proposal,
        .sides = sides,
        .diffusion = {.surface = proposal->surface,
                      .laplacian = &proposal->matrix,
                      .areas = proposal->areas,
                      .ties = &proposal->ties,
                      .plan = proposal->plan},
    };
    ost_status status = refine(&job, model, rigid_joints, progress, memory, error);
    ost_memory_release(&job.planner.memory);
    ost_memory_release(proposal->plan_memory);
    ost_memory_release(&job.scratch);
    OST_TRY(status);
    *weights = job.correction.weights;
    ost_trim_weights(proposal->bones, proposal->owners, weights);
    return OST_OK;
}
