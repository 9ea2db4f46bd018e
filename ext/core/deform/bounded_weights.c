#include "deform/bounded_weights.h"

#include "base/pool.h"
#include "deform/bounds.h"
#include "deform/pins.h"
#include "deform/riders.h"
#include "geom/rows.h"

/* A weight under this is dropped, and one under twice this is thinned, so that there is no step. */
static const double FAINT = 10 * OST_BOUND_TOLERANCE;

enum { MOST_WORKERS = 8 }; /* Each holds several fields. */

typedef struct {
    const ost_bounded_problem *problem;
    ost_bounded_solution *solution;
    ost_surface surface;
    ost_slots slots;
    int32_t *holder; /* By slot. */
    bool *pinned;
    ost_riders riders;
    ost_patch patch;
    ost_polyharmonic system;
    ost_entries_part *parts; /* By joint. */
} weighting;

static ost_status take_given_pins(weighting *job, ost_error *error)
{
    const ost_bounded_problem *problem = job->problem;
    for (int32_t slot = 0; slot < job->slots.count; slot++)
        job->holder[slot] = OST_UNPINNED;
    for (int32_t v = 0; v < problem->mesh.vertex_count; v++) {
        int32_t joint = problem->holders[v], *held = &job->holder[job->slots.of_vertex[v]];
        if (joint == OST_UNPINNED)
            continue;
        if (joint < 0 || joint >= problem->skeleton.count || !problem->skeleton.deform[joint])
            return OST_REJECT(error, "vertex %d is pinned to joint %d, which does not deform", v,
                              joint);
        if (*held != OST_UNPINNED && *held != joint)
            return OST_REJECT(
                error, "vertex %d is pinned to joint %d, but its twin across a seam to joint %d", v,
                joint, *held);
        *held = joint;
    }
    return OST_OK;
}

static ost_status pin(weighting *job, ost_memory *memory, ost_error *error)
{
    const ost_skeleton *skeleton = &job->problem->skeleton;
    bool any = false;
    for (int32_t j = 0; j < skeleton->count; j++)
        any |= skeleton->deform[j];
    if (!any)
        return OST_REJECT(error, "the skeleton has no deforming bone");
    if (job->surface.node_count == 0)
        return OST_REJECT(error, "the mesh has no face, so there is no surface to weight");
    job->holder = OST_KEEP(memory, int32_t, job->slots.count);
    job->pinned = OST_KEEP(memory, bool, job->slots.count);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(take_given_pins(job, error));
    OST_TRY(ost_pin_joints(&job->surface, skeleton, job->holder, memory));
    any = false;
    for (int32_t slot = 0; slot < job->slots.count; slot++) {
        job->pinned[slot] = job->holder[slot] != OST_UNPINNED;
        any |= job->pinned[slot] && slot < job->surface.node_count;
    }
    return any ? OST_OK : OST_REJECT(error, "no pinned vertex lies on a face");
}

static ost_status solve_joint(const weighting *job, int32_t joint, ost_entries_part *part)
{
    const ost_patch *patch = &job->patch;
    ost_memory *memory = &part->memory;
    ost_polyharmonic_space space;
    ost_quad *field = OST_TEMP(memory, ost_quad, job->slots.count);
    double *values = OST_TEMP(memory, double, patch->free_count);
    OST_TRY(ost_reserve_polyharmonic(&job->system, &space, memory));
    for (int32_t slot = 0; slot < job->slots.count; slot++)
        field[slot].lane[0] = job->holder[slot] == joint;
    for (int32_t m = patch->free_count; m < patch->count; m++)
        space.values[m] = field[patch->node[m]];
    ost_improve_polyharmonic(&job->system, NULL, &space);

    bool settled;
    for (int32_t m = 0; m < patch->free_count; m++)
        values[m] = space.values[m].lane[0];
    OST_TRY(ost_keep_in_bounds(&job->system, job->problem->most_rounds, values, &settled, memory));
    job->solution->unsettled[joint] = !settled;
    for (int32_t m = 0; m < patch->free_count; m++)
        field[patch->node[m]].lane[0] = ost_clamp(values[m], 0, 1);
    OST_TRY(ost_carry_riders(&job->riders, false, field, memory));

    int32_t count = 0;
    for (int32_t slot = 0; slot < job->slots.count; slot++)
        count += field[slot].lane[0] > FAINT;
    OST_TRY(ost_reserve_entries(&part->found, count, memory));
    for (int32_t slot = 0; slot < job->slots.count; slot++) {
        double weight = field[slot].lane[0];
        if (weight > FAINT)
            ost_append_entry(&part->found, slot, joint, ost_min(weight, 2 * (weight - FAINT)));
    }
    return OST_OK;
}

static void solve_joints(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const weighting *job = context;
    for (int32_t joint = (int32_t)begin; joint < end; joint++) {
        ost_entries_part *part = &job->parts[joint];
        ost_memory_mark start = ost_mark_memory(&part->memory);
        ost_status status = job->problem->skeleton.deform[joint]
                                ? solve_joint(job, joint, part)
                                : ost_reserve_entries(&part->found, 0, &part->memory);
        part->memory.failed |= status != OST_OK;
        ost_rewind_memory(&part->memory, start);
    }
}

static ost_status write_table(const weighting *job, const ost_entries *entries, ost_memory *memory)
{
    const ost_bounded_problem *problem = job->problem;
    int32_t count = problem->mesh.vertex_count;
    ost_node_weights rows;
    OST_TRY(
        ost_gather_influences(entries, job->slots.count, problem->skeleton.count, &rows, memory));
    int32_t width = problem->max_influences > 0 ? problem->max_influences : ost_longest_row(&rows);
    ost_weights *table = &job->solution->weights;
    *table = (ost_weights){count, width, problem->skeleton.count,
                           OST_KEEP(memory, int32_t, (int64_t)count *width),
                           OST_KEEP(memory, float, (int64_t)count *width)};
    job->solution->rides = OST_KEEP(memory, uint8_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t v = 0; v < count; v++) {
        int32_t slot = job->slots.of_vertex[v];
        ost_influence *row = rows.items + rows.starts[slot];
        if (rows.counts[slot] == 0) { /* Each joint is solved alone, and all may be 0 here. */
            ost_vec3 point = ost_to_surface_frame(&job->surface, problem->mesh.vertices[v]);
            row[rows.counts[slot]++] =
                (ost_influence){ost_nearest_joint(&job->surface, &problem->skeleton, point), 1};
        }
        ost_sort_influences(row, rows.counts[slot]);
        rows.counts[slot] = ost_limit_row(ost_row_of(&rows, slot), width);
        ost_store_row(row, rows.counts[slot], table, v);
        job->solution->rides[v] = job->riders.rides[slot];
    }
    return OST_OK;
}

static ost_status prepare(weighting *job, ost_progress *progress, ost_memory *memory,
                          ost_error *error)
{
    const ost_mesh *mesh = &job->problem->mesh;
    OST_TRY(ost_build_surface(mesh, &job->surface, memory));
    OST_TRY(ost_number_slots(&job->surface, mesh->vertex_count, &job->slots, memory));
    OST_TRY(pin(job, memory, error));
    OST_TRY(ost_seat_riders(mesh, &job->surface, &job->slots, job->pinned, NULL, &job->riders,
                            progress, memory, error));
    return ost_factor_held(&job->riders, job->pinned, 2, &job->patch, &job->system, progress,
                           memory, error);
}

ost_status ost_bounded_weights(const ost_bounded_problem *problem, ost_bounded_solution *solution,
                               ost_progress *progress, ost_memory *memory, ost_error *error)
{
    int32_t *order, joint_count = problem->skeleton.count;
    weighting job = {.problem = problem, .solution = solution};
    OST_TRY(ost_check_mesh(&problem->mesh, error));
    OST_TRY(ost_check_skeleton(&problem->skeleton, &order, memory, error));
    OST_TRY(ost_progress_stage(progress, 0.15));
    OST_TRY(prepare(&job, progress, memory, error));
    OST_TRY(ost_progress_stage(progress, 1));
    *solution = (ost_bounded_solution){.unsettled = OST_KEEP(memory, bool, joint_count),
                                       .roughened = job.system.roughened};
    job.parts = OST_KEEP(memory, ost_entries_part, joint_count);
    if (memory->failed)
        return OST_NO_MEMORY;

    ost_entries entries;
    ost_loop loop = {.body = solve_joints, .context = &job, .count = joint_count, .grain = 1};
    loop.worker_limit = MOST_WORKERS;
    ost_status status = ost_loop_run_with_progress(&loop, progress);
    OST_TRY(ost_join_parts(status, job.parts, joint_count, &entries, memory));
    OST_TRY(write_table(&job, &entries, memory));
    return ost_progress_stage(progress, 1);
}
