#include "deform/bounded_weights.h"

#include "base/pool.h"
#include "deform/attachments.h"
#include "deform/bounds.h"
#include "deform/pins.h"
#include "geom/rows.h"

/* A weight under this is dropped. One under twice this is faded out, to leave no step. */
static const double MIN_WEIGHT = 10 * OST_BOUND_TOLERANCE;

enum { MAX_WORKERS = 8 }; /* Limits the memory: each worker holds several fields. */

typedef struct {
    const ost_bounded_problem *problem;
    ost_bounded_solution *solution;
    ost_surface surface;
    ost_slots slots;
    int32_t *pinned_joint; /* By slot: the joint that it is pinned to, or OST_UNPINNED. */
    bool *pinned;
    ost_attachments attachments;
    ost_patch patch;
    ost_polyharmonic system;
    ost_entries_part *parts; /* By joint: its weights. */
} bounded_weights_work;

static ost_status take_given_pins(bounded_weights_work *work, ost_error *error)
{
    const ost_bounded_problem *problem = work->problem;
    for (int32_t slot = 0; slot < work->slots.count; slot++)
        work->pinned_joint[slot] = OST_UNPINNED;
    for (int32_t v = 0; v < problem->mesh.vertex_count; v++) {
        int32_t joint = problem->pinned_joints[v],
                *pin_of_slot = &work->pinned_joint[work->slots.of_vertex[v]];
        if (joint == OST_UNPINNED)
            continue;
        if (joint < 0 || joint >= problem->skeleton.count || !problem->skeleton.deform[joint])
            return OST_REJECT(error, "vertex %d is pinned to joint %d, which does not deform", v,
                              joint);
        if (*pin_of_slot != OST_UNPINNED && *pin_of_slot != joint)
            return OST_REJECT(
                error, "vertex %d is pinned to joint %d, but its twin across a seam to joint %d", v,
                joint, *pin_of_slot);
        *pin_of_slot = joint;
    }
    return OST_OK;
}

static ost_status pin(bounded_weights_work *work, ost_memory *memory, ost_error *error)
{
    const ost_skeleton *skeleton = &work->problem->skeleton;
    bool any = false;
    for (int32_t j = 0; j < skeleton->count; j++)
        any |= skeleton->deform[j];
    if (!any)
        return OST_REJECT(error, "the skeleton has no deforming bone");
    if (work->surface.node_count == 0)
        return OST_REJECT(error, "the mesh has no face, so there is no surface to weight");
    work->pinned_joint = OST_KEEP(memory, int32_t, work->slots.count);
    work->pinned = OST_KEEP(memory, bool, work->slots.count);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(take_given_pins(work, error));
    OST_TRY(ost_pin_joints(&work->surface, skeleton, work->pinned_joint, memory));
    any = false;
    for (int32_t slot = 0; slot < work->slots.count; slot++) {
        work->pinned[slot] = work->pinned_joint[slot] != OST_UNPINNED;
        any |= work->pinned[slot] && slot < work->surface.node_count;
    }
    return any ? OST_OK : OST_REJECT(error, "no pinned vertex lies on a face");
}

static ost_status solve_joint(const bounded_weights_work *work, int32_t joint,
                              ost_entries_part *part)
{
    const ost_patch *patch = &work->patch;
    ost_memory *memory = &part->memory;
    ost_polyharmonic_space space;
    ost_vec4 *field = OST_TEMP(memory, ost_vec4, work->slots.count);
    double *values = OST_TEMP(memory, double, patch->free_count);
    OST_TRY(ost_reserve_polyharmonic(&work->system, &space, memory));
    for (int32_t slot = 0; slot < work->slots.count; slot++)
        field[slot].lane[0] = work->pinned_joint[slot] == joint;
    for (int32_t m = patch->free_count; m < patch->count; m++)
        space.values[m] = field[patch->node[m]];
    ost_improve_polyharmonic(&work->system, NULL, &space);

    bool converged;
    for (int32_t m = 0; m < patch->free_count; m++)
        values[m] = space.values[m].lane[0];
    OST_TRY(
        ost_keep_in_bounds(&work->system, work->problem->max_rounds, values, &converged, memory));
    work->solution->unconverged[joint] = !converged;
    for (int32_t m = 0; m < patch->free_count; m++)
        field[patch->node[m]].lane[0] = ost_clamp(values[m], 0, 1);
    OST_TRY(ost_move_attachments(&work->attachments, false, field, memory));

    int32_t count = 0;
    for (int32_t slot = 0; slot < work->slots.count; slot++)
        count += field[slot].lane[0] > MIN_WEIGHT;
    OST_TRY(ost_reserve_entries(&part->found, count, memory));
    for (int32_t slot = 0; slot < work->slots.count; slot++) {
        double weight = field[slot].lane[0];
        if (weight > MIN_WEIGHT)
            ost_append_entry(&part->found, slot, joint, ost_min(weight, 2 * (weight - MIN_WEIGHT)));
    }
    return OST_OK;
}

static void solve_joints(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const bounded_weights_work *work = context;
    for (int32_t joint = (int32_t)begin; joint < end; joint++) {
        ost_entries_part *part = &work->parts[joint];
        ost_memory_mark start = ost_mark_memory(&part->memory);
        ost_status status = work->problem->skeleton.deform[joint]
                                ? solve_joint(work, joint, part)
                                : ost_reserve_entries(&part->found, 0, &part->memory);
        part->memory.failed |= status != OST_OK;
        ost_rewind_memory(&part->memory, start);
    }
}

static ost_status write_table(const bounded_weights_work *work, const ost_entries *entries,
                              ost_memory *memory)
{
    const ost_bounded_problem *problem = work->problem;
    int32_t count = problem->mesh.vertex_count;
    ost_node_weights rows;
    OST_TRY(
        ost_gather_influences(entries, work->slots.count, problem->skeleton.count, &rows, memory));
    int32_t width = problem->max_influences > 0 ? problem->max_influences : ost_longest_row(&rows);
    ost_weights *table = &work->solution->weights;
    *table = (ost_weights){count, width, problem->skeleton.count,
                           OST_KEEP(memory, int32_t, (int64_t)count *width),
                           OST_KEEP(memory, float, (int64_t)count *width)};
    work->solution->roles = OST_KEEP(memory, uint8_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t v = 0; v < count; v++) {
        int32_t slot = work->slots.of_vertex[v];
        ost_influence *row = rows.items + rows.starts[slot];
        /* Each joint is solved alone, so a vertex may get no weight from any joint. */
        if (rows.counts[slot] == 0) {
            ost_vec3 point = ost_to_surface_frame(&work->surface, problem->mesh.vertices[v]);
            row[rows.counts[slot]++] =
                (ost_influence){ost_nearest_joint(&work->surface, &problem->skeleton, point), 1};
        }
        ost_sort_influences(row, rows.counts[slot]);
        rows.counts[slot] = ost_limit_row(ost_row_of(&rows, slot), width);
        ost_store_row(row, rows.counts[slot], table, v);
        work->solution->roles[v] = work->attachments.roles[slot];
    }
    return OST_OK;
}

static ost_status prepare(bounded_weights_work *work, ost_progress *progress, ost_memory *memory,
                          ost_error *error)
{
    const ost_mesh *mesh = &work->problem->mesh;
    OST_TRY(ost_build_surface(mesh, &work->surface, memory));
    OST_TRY(ost_number_slots(&work->surface, mesh->vertex_count, &work->slots, memory));
    OST_TRY(pin(work, memory, error));
    OST_TRY(ost_bind_attachments(mesh, &work->surface, &work->slots, work->pinned, NULL,
                                 &work->attachments, progress, memory, error));
    return ost_factor_held(&work->attachments, work->pinned, 2, &work->patch, &work->system,
                           progress, memory, error);
}

ost_status ost_bounded_weights(const ost_bounded_problem *problem, ost_bounded_solution *solution,
                               ost_progress *progress, ost_memory *memory, ost_error *error)
{
    int32_t *order, joint_count = problem->skeleton.count;
    bounded_weights_work work = {.problem = problem, .solution = solution};
    OST_TRY(ost_check_mesh(&problem->mesh, error));
    OST_TRY(ost_check_skeleton(&problem->skeleton, &order, memory, error));
    OST_TRY(ost_progress_stage(progress, 0.15));
    OST_TRY(prepare(&work, progress, memory, error));
    OST_TRY(ost_progress_stage(progress, 1));
    *solution = (ost_bounded_solution){.unconverged = OST_KEEP(memory, bool, joint_count),
                                       .roughened = work.system.roughened};
    work.parts = OST_KEEP(memory, ost_entries_part, joint_count);
    if (memory->failed)
        return OST_NO_MEMORY;

    ost_entries entries;
    ost_loop loop = {.body = solve_joints, .context = &work, .count = joint_count, .grain = 1};
    loop.worker_limit = MAX_WORKERS;
    ost_status status = ost_loop_run_with_progress(&loop, progress);
    OST_TRY(ost_join_parts(status, work.parts, joint_count, &entries, memory));
    OST_TRY(write_table(&work, &entries, memory));
    return ost_progress_stage(progress, 1);
}
