#include "weights/auto/auto_weights.h"

#include "base/check.h"
#include "geom/prolong.h"
#include "weights/auto/attached.h"
#include "weights/auto/crowding.h"
#include "weights/auto/network.h"
#include "weights/auto/propose.h"
#include "weights/auto/refine.h"
#include "weights/auto/rigid.h"
#include "weights/auto/table.h"

typedef struct {
    const ost_weights_problem *problem;
    ost_weights_solution *solution;
    ost_progress *progress;
    ost_memory *memory;
    /* Each stage rewinds to this mark, so that the stages' temporaries do not add up. */
    ost_memory_mark start;
    ost_error *error;

    /* The learned model, which has no layers for heat diffusion alone. */
    ost_parameters model;
    ost_constraints constraints;
    ost_node_weights marks;
    const ost_subject *subject;
    /* Whether a coarse surface may be used. Heat diffusion alone and training use none. */
    bool coarsens;
    bool crowded; /* The bones have proved too close together for the coarse surface. */
    /* The proposal is on the subject's coarse surface if this is set, and else on its own. */
    const ost_coarse *coarse;
    ost_proposal proposal;
    ost_sides sides, proposal_sides;
    int32_t *rigid_joints; /* By shell: the joint that it is rigidly bound to, or -1. */
} auto_weights_work;

static ost_status next_stage(const auto_weights_work *job, double end)
{
    ost_rewind_memory(job->memory, job->start);
    return ost_progress_stage(job->progress, end);
}

static ost_status read_kinds(auto_weights_work *job)
{
    const ost_weights_problem *problem = job->problem;
    ost_proposal *proposal = &job->proposal;
    const ost_surface *surface = &job->subject->surface;
    int32_t *shells = OST_KEEP(job->memory, int32_t, problem->mesh.vertex_count);
    job->solution->shell = shells, job->solution->shell_count = surface->shell_count;
    job->solution->kinds = proposal->kinds = OST_KEEP(job->memory, uint8_t, surface->shell_count);
    proposal->chosen = OST_KEEP(job->memory, bool, surface->shell_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < problem->mesh.vertex_count; v++) {
        shells[v] = surface->node[v] < 0 ? -1 : surface->shell[surface->node[v]];
        if (problem->kinds && problem->kinds[v] >= OST_KIND_COUNT)
            return OST_REJECT(job->error, "vertex %d has no kind of shell that is known", v);
        if (problem->kinds && problem->kinds[v] && shells[v] >= 0)
            proposal->kinds[shells[v]] = problem->kinds[v], proposal->chosen[shells[v]] = true;
    }
    return OST_OK;
}

static ost_status read_model(auto_weights_work *job)
{
    const ost_weights_problem *problem = job->problem;
    for (int32_t j = 0; j < problem->skeleton.count; j++) {
        if (problem->roles[j] >= OST_JOINT_ROLE_COUNT)
            return OST_REJECT(job->error, "joint %d has no role that is known", j);
    }
    if (!problem->model)
        return OST_OK;
    OST_TRY(ost_read_parameters(problem->model, problem->model_size, &job->model, job->memory,
                                job->error));
    return ost_check_network(&job->model, job->error);
}

/* Gives the proposal the coarse surface if there is one, and else the dense one. The proposal marks
 * flipped faces afresh, in a copy of the faults, since threads may share the subject. */
static ost_status choose_surface(auto_weights_work *job)
{
    ost_proposal *proposal = &job->proposal;
    const ost_coarse *coarse = &job->subject->coarse;
    job->coarse = coarse->cluster && job->coarsens ? coarse : NULL;
    int32_t face_count = job->subject->triangle_count;
    ost_surface *surface = proposal->surface = OST_KEEP(job->memory, ost_surface, 1);
    uint8_t *faults = OST_KEEP(job->memory, uint8_t, face_count);
    int32_t *sets = OST_KEEP(job->memory, int32_t, coarse->surface.node_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    *surface = job->coarse ? coarse->surface : job->subject->surface;
    surface->face_faults = faults;
    if (!job->coarse) {
        for (int32_t f = 0; f < face_count; f++)
            faults[f] = job->solution->face_faults[f] & (uint8_t)~OST_FACE_FLIPPED;
        job->solution->face_faults = faults;
    } else if (proposal->bars.barred) {
        for (int32_t c = 0; c < surface->node_count; c++)
            sets[c] = proposal->bars.set[coarse->seed[c]];
        proposal->bars.set = sets;
    }
    return OST_OK;
}

static ost_status find_subject(auto_weights_work *job)
{
    const ost_weights_problem *problem = job->problem;
    const ost_mesh *mesh = &problem->mesh;
    if (!problem->subject) {
        ost_subject *subject = OST_KEEP(job->memory, ost_subject, 1);
        job->subject = subject;
        return subject ? ost_prepare_subject(mesh, &problem->skeleton, job->coarsens, 0.32, subject,
                                             job->progress, job->memory, job->error)
                       : OST_NO_MEMORY;
    }
    job->subject = problem->subject;
    if (job->subject->vertex_count != mesh->vertex_count ||
        job->subject->triangle_count != mesh->triangle_count)
        return OST_REJECT(job->error, "the subject was prepared from another mesh");
    return ost_check_finite("vertices", (const double *)mesh->vertices, mesh->vertex_count, 3,
                            job->error);
}

static ost_status read_problem(auto_weights_work *job)
{
    const ost_weights_problem *problem = job->problem;
    ost_memory *memory = job->memory;
    ost_bones *bones = OST_KEEP(memory, ost_bones, 1);
    OST_TRY(memory->failed ? OST_NO_MEMORY : find_subject(job));
    const ost_surface *surface = &job->subject->surface;
    OST_TRY(
        ost_find_bones(&problem->skeleton, &problem->curves, surface, bones, memory, job->error));
    OST_TRY(ost_find_constraints(&problem->existing, surface, bones, &job->constraints, memory,
                                 job->error));
    OST_TRY(ost_read_marks(&problem->marks, problem->mesh.vertex_count, surface, bones, &job->marks,
                           memory, job->error));
    job->proposal = (ost_proposal){.skeleton = &problem->skeleton,
                                   .roles = problem->roles,
                                   .bones = bones,
                                   .bars = job->constraints.bars,
                                   .fixed = problem->model ? NULL : job->constraints.fixed};
    *job->solution = (ost_weights_solution){.vertex_faults = surface->vertex_faults,
                                            .face_faults = surface->face_faults,
                                            .paint_state = {.surface = surface, .bones = bones}};
    OST_TRY(choose_surface(job));
    OST_TRY(read_kinds(job));
    OST_TRY(read_model(job));
    ost_rewind_memory(memory, job->start);
    return OST_OK;
}

static bool refines(const auto_weights_work *job)
{
    return job->model.count > 0;
}

/* Runs heat diffusion. Kept rows constrain it only if there is no model, since the model was
 * trained on proposals without them. */
static ost_status propose(auto_weights_work *job)
{
    ost_proposal *proposal = &job->proposal;
    const ost_constraints *kept = proposal->fixed ? &job->constraints : NULL;
    double outside = 0;
    OST_TRY(ost_propose_weights(proposal, kept, &outside, job->progress, job->memory, job->error));
    job->solution->outside_distance = outside * proposal->surface->unit;
    job->solution->paint_state.owners = proposal->owners;
    job->solution->paint_state.owner_row = job->coarse ? job->coarse->cluster : NULL;
    job->solution->paint_state.kinds = proposal->kinds;
    job->solution->paint_state.eyes = proposal->eyes;
    return OST_OK;
}

/* Whether the node has weight on a joint whose mirror image is locked at the node `image`. */
static bool is_locked_across(const auto_weights_work *job, int32_t node, int32_t image)
{
    ost_row row = ost_row_of(&job->proposal.weights, node);
    for (int32_t i = 0; i < row.count; i++) {
        if (ost_is_barred(&job->proposal, image, job->sides.joints[row.items[i].joint]))
            return true;
    }
    return false;
}

/* Unpairs the nodes that a lock or a chosen kind affects, which may be asymmetric on purpose. */
static void unpair_asymmetric(const auto_weights_work *job)
{
    const ost_proposal *proposal = &job->proposal;
    int32_t *images = job->proposal_sides.nodes;
    for (int32_t n = 0; n < proposal->surface->node_count; n++) {
        int32_t image = images[n];
        if (image < 0)
            continue;
        int32_t own = proposal->surface->shell[n], other = proposal->surface->shell[image];
        bool chosen = proposal->chosen[own] || proposal->chosen[other];
        if ((chosen && proposal->kinds[own] != proposal->kinds[other]) ||
            is_locked_across(job, n, image))
            images[n] = images[image] = -1;
    }
}

/* Finds the mirror pairs of joints and nodes to symmetrize. There are none if the heat equation has
 * kept rows. */
static ost_status find_sides(auto_weights_work *job)
{
    const ost_coarse *coarse = job->coarse;
    if (job->proposal.fixed)
        return OST_OK;
    OST_TRY(ost_find_subject_sides(job->subject, job->proposal.skeleton, &job->sides, job->memory,
                                   job->error));
    job->proposal_sides = job->sides;
    if (!job->sides.joints || !coarse) {
        if (job->sides.joints)
            unpair_asymmetric(job);
        return OST_OK;
    }
    int32_t *dense = job->sides.nodes;
    int32_t *images = job->proposal_sides.nodes =
        OST_KEEP(job->memory, int32_t, coarse->surface.node_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t c = 0; c < coarse->surface.node_count; c++)
        images[c] = dense[coarse->seed[c]] < 0 ? -1 : coarse->cluster[dense[coarse->seed[c]]];
    unpair_asymmetric(job);
    for (int32_t n = 0; n < job->subject->surface.node_count; n++) {
        if (dense[n] >= 0 && images[coarse->cluster[n]] < 0)
            dense[dense[n]] = -1, dense[n] = -1;
    }
    return OST_OK;
}

static ost_status refine(auto_weights_work *job)
{
    ost_proposal *proposal = &job->proposal;
    ost_node_weights *weights = &job->solution->node_weights;
    if (!refines(job)) {
        ost_memory_release(proposal->plan_memory);
        *weights = proposal->weights;
        return ost_choose_rigid_shells(proposal, weights, NULL, &job->rigid_joints, job->memory);
    }
    ost_rewind_memory(job->memory, job->start);
    OST_TRY(ost_refine_weights(proposal, &job->model, &job->proposal_sides, weights,
                               &job->rigid_joints, job->progress, job->memory, job->error));
    return ost_weight_chosen_shells(proposal, weights, &(ost_progress){0}, job->memory, job->error);
}

static ost_status prolong(auto_weights_work *job)
{
    OST_TRY(next_stage(job, 0.94));
    ost_node_weights coarse = job->solution->node_weights;
    return job->coarse ? ost_prolong_weights(&job->subject->surface, job->coarse, &coarse,
                                             &job->solution->node_weights, job->memory)
                       : OST_OK;
}

static ost_status symmetrize_and_bind_rigid(auto_weights_work *job)
{
    ost_node_weights *weights = &job->solution->node_weights;
    OST_TRY(next_stage(job, 0.96));
    if (job->sides.joints)
        OST_TRY(ost_symmetrize_weights(&job->sides, weights, job->memory));
    ost_bind_rigid_shells(&job->subject->surface, job->rigid_joints, weights);
    return OST_OK;
}

/* Paints `marks` onto the solution, and leaves the rows of `fixed` nodes alone. */
static ost_status paint(auto_weights_work *job, const ost_node_weights *marks, const bool *fixed)
{
    bool *seeds = OST_KEEP(job->memory, bool, marks->node_count), any = false;
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < marks->node_count; n++)
        any |= seeds[n] = marks->counts[n] > 0;
    ost_paint_state *state = &job->solution->paint_state;
    if (!any)
        return OST_OK;
    if (!state->graph.node)
        OST_TRY(ost_prepare_paint_state(state, job->memory));
    return ost_paint(state, &(ost_stroke){.marks = marks, .seeds = seeds, .fixed = fixed},
                     &job->solution->node_weights, &(ost_progress){0}, job->memory, job->error);
}

/* Blends refined weights into the existing rows that are kept, by treating each kept row as a mark
 * that fixes its node. */
static ost_status blend_into_kept_rows(auto_weights_work *job)
{
    const ost_proposal *proposal = &job->proposal;
    if (!refines(job) || job->constraints.known.count == 0)
        return OST_OK;
    ost_node_weights kept;
    OST_TRY(ost_gather_influences(&job->constraints.known, job->subject->surface.node_count,
                                  proposal->bones->joint_count, &kept, job->memory));
    for (int32_t n = 0; n < kept.node_count; n++) {
        ost_row row = ost_row_of(&kept, n);
        for (int32_t i = 0; i < row.count; i++)
            row.items[i].joint = proposal->bones->joint[row.items[i].joint];
    }
    return paint(job, &kept, NULL);
}

/* Leaves the solution unfinished if it sets `crowded`. */
static ost_status solve(auto_weights_work *job)
{
    OST_TRY(read_problem(job));
    const ost_surface *surface = &job->subject->surface;
    if (surface->node_count > 0) {
        job->proposal.has_ties = refines(job);
        OST_TRY(propose(job));
        if (job->coarse)
            OST_TRY(ost_find_crowding(surface, job->coarse, &job->proposal, &job->crowded,
                                      job->memory));
        if (job->crowded)
            return OST_OK;
        OST_TRY(find_sides(job));
        OST_TRY(refine(job));
        OST_TRY(prolong(job));
        OST_TRY(symmetrize_and_bind_rigid(job));
        OST_TRY(blend_into_kept_rows(job));
        OST_TRY(paint(job, &job->marks, job->constraints.fixed));
    }
    OST_TRY(next_stage(job, 1));
    ost_solved_surface solved = {job->problem,
                                 surface,
                                 &job->proposal.visibility.surface,
                                 job->coarse ? job->coarse->seed : NULL,
                                 job->proposal.bones,
                                 &job->constraints,
                                 &job->solution->node_weights};
    return ost_write_table(&solved, &job->solution->weights, job->progress, job->memory);
}

static bool report_within_stage(void *outer, double fraction)
{
    return ost_progress_update(outer, fraction) == OST_OK;
}

/* Starts again without the coarse surface, in the rest of the first attempt's progress. */
static ost_status solve_on_every_node(const auto_weights_work *first)
{
    ost_memory_release(first->proposal.plan_memory);
    OST_TRY(next_stage(first, 1));
    ost_weights_problem problem = *first->problem;
    problem.subject = first->subject;
    ost_progress progress = {.listener = report_within_stage, .context = first->progress};
    auto_weights_work job = {
        .problem = &problem, .solution = first->solution, .progress = &progress};
    job.memory = first->memory, job.start = first->start, job.error = first->error;
    return solve(&job);
}

ost_status ost_auto_weights(const ost_weights_problem *problem, ost_weights_solution *solution,
                            ost_progress *progress, ost_memory *memory, ost_error *error)
{
    auto_weights_work job = {.problem = problem, .solution = solution, .progress = progress};
    job.coarsens = problem->model != NULL;
    job.memory = memory, job.start = ost_mark_memory(memory), job.error = error;
    OST_TRY(solve(&job));
    if (job.crowded)
        OST_TRY(solve_on_every_node(&job));
    return next_stage(&job, 1);
}

ost_status ost_auto_weights_proposal(const ost_weights_problem *problem, ost_proposal *proposal,
                                     ost_memory *memory, ost_error *error)
{
    auto_weights_work job = {
        .problem = problem, .solution = &(ost_weights_solution){0}, .progress = &(ost_progress){0}};
    job.memory = memory, job.start = ost_mark_memory(memory), job.error = error;
    OST_TRY(read_problem(&job));
    if (job.proposal.surface->node_count == 0)
        return OST_REJECT(error, "the mesh has no face to learn from");
    job.proposal.has_ties = true;
    OST_TRY(propose(&job));
    *proposal = job.proposal;
    return OST_OK;
}
