#include "weights/spread.h"

#include "base/groups.h"
#include "base/pool.h"

enum { MOST_WORKERS = 8 };

typedef struct {
    const ost_polyharmonic *system;
    const ost_entries *given;
    /* `place` is by joint: its index among the joints that have entries.
     * `joints` is its inverse. */
    int32_t *place, *joints;
    ost_groups batches; /* The entries, grouped into batches of four joints. */
    ost_entries_part *parts;
} spread_work;

static ost_status solve_batch(const spread_work *job, int64_t batch, ost_entries_part *part)
{
    const ost_entries *given = job->given;
    int32_t free_count = job->system->patch->free_count, count = 0;
    ost_polyharmonic_space workspace;
    ost_vec4 *loads = OST_TEMP(&part->memory, ost_vec4, free_count);
    OST_TRY(ost_reserve_polyharmonic(job->system, &workspace, &part->memory));
    for (int32_t i = job->batches.starts[batch]; i < job->batches.starts[batch + 1]; i++) {
        int32_t e = job->batches.items[i], m = given->rows[e];
        int lane = job->place[given->columns[e]] % OST_QUAD;
        if (m < free_count)
            loads[m].lane[lane] += ost_spring(job->system, m) * given->values[e];
        else
            workspace.values[m].lane[lane] += given->values[e];
    }
    ost_improve_polyharmonic(job->system, loads, &workspace);

    for (int32_t m = 0; m < free_count; m++) {
        for (int lane = 0; lane < OST_QUAD; lane++)
            count += fabs(workspace.values[m].lane[lane]) > OST_SPREAD_FLOOR;
    }
    OST_TRY(ost_reserve_entries(&part->found, count, &part->memory));
    for (int32_t m = 0; m < free_count; m++) {
        for (int lane = 0; lane < OST_QUAD; lane++) {
            double value = workspace.values[m].lane[lane];
            if (fabs(value) > OST_SPREAD_FLOOR)
                ost_append_entry(&part->found, m, job->joints[OST_QUAD * batch + lane], value);
        }
    }
    return OST_OK;
}

static void solve_batches(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const spread_work *job = context;
    for (int64_t batch = begin; batch < end; batch++) {
        ost_entries_part *part = &job->parts[batch];
        ost_memory_mark start = ost_mark_memory(&part->memory);
        part->memory.failed |= solve_batch(job, batch, part) != OST_OK;
        ost_rewind_memory(&part->memory, start);
    }
}

ost_status ost_spread(const ost_polyharmonic *system, const ost_entries *given, int32_t joint_count,
                      ost_entries *solution, ost_progress *progress, ost_memory *memory)
{
    spread_work job = {.system = system, .given = given};
    int32_t *batch = OST_TEMP(memory, int32_t, given->count), used = 0;
    job.place = OST_TEMP(memory, int32_t, joint_count);
    job.joints = OST_TEMP(memory, int32_t, joint_count + OST_QUAD);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t e = 0; e < given->count; e++)
        job.place[given->columns[e]] = 1;
    for (int32_t j = 0; j < joint_count; j++) {
        if (job.place[j])
            job.joints[job.place[j] = used++] = j;
    }
    for (int32_t e = 0; e < given->count; e++)
        batch[e] = job.place[given->columns[e]] / OST_QUAD;
    int32_t count = (used + OST_QUAD - 1) / OST_QUAD;
    job.parts = OST_TEMP(memory, ost_entries_part, count);
    OST_TRY(ost_group_by_key(batch, NULL, given->count, count, &job.batches, memory));

    ost_loop loop = {.body = solve_batches, .context = &job, .count = count, .grain = 1};
    loop.worker_limit = MOST_WORKERS;
    return ost_join_parts(ost_loop_run_with_progress(&loop, progress), job.parts, count, solution,
                          memory);
}

static ost_status list_given(const ost_patch *patch, const ost_entries *targets,
                             const ost_node_weights *weights, ost_entries *given,
                             ost_memory *memory)
{
    int64_t most = targets ? targets->count : 0;
    for (int32_t m = patch->free_count; m < patch->count; m++)
        most += weights->counts[patch->node[m]];
    OST_TRY(ost_reserve_entries(given, most, memory));
    for (int32_t e = 0; targets && e < targets->count; e++)
        ost_append_entry(given, targets->rows[e], targets->columns[e], targets->values[e]);
    for (int32_t m = patch->free_count; m < patch->count; m++)
        ost_append_row(given, m, ost_row_of(weights, patch->node[m]), 1);
    return OST_OK;
}

static ost_status solve_weights(ost_polyharmonic *system, const ost_entries *targets,
                                const ost_node_weights *weights, ost_node_weights *fresh,
                                ost_progress *progress, ost_memory *memory, ost_error *error)
{
    ost_entries given, solution;
    OST_TRY(ost_factor_polyharmonic(system, progress, memory, error));
    OST_TRY(list_given(system->patch, targets, weights, &given, memory));
    OST_TRY(ost_spread(system, &given, weights->joint_count, &solution, progress, memory));
    OST_TRY(ost_gather_influences(&solution, system->patch->free_count, weights->joint_count, fresh,
                                  memory));
    for (int32_t m = 0; m < fresh->node_count; m++)
        fresh->counts[m] = ost_thin_row(ost_row_of(fresh, m), OST_SPREAD_FLOOR);
    return OST_OK;
}

ost_status ost_spread_weights(ost_polyharmonic system, const ost_entries *targets,
                              ost_node_weights *weights, ost_progress *progress, ost_memory *memory,
                              ost_error *error)
{
    if (system.patch->free_count == 0)
        return OST_OK;
    ost_memory scratch = {0};
    ost_node_weights fresh;
    ost_status status = solve_weights(&system, targets, weights, &fresh, progress, &scratch, error);
    if (status == OST_OK)
        status = ost_replace_rows(weights, system.patch->node, &fresh, memory);
    ost_memory_release(&scratch);
    return status;
}
