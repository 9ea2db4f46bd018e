#include "sparse/local_solve.h"

#include "base/groups.h"
#include "base/pool.h"
#include "sparse/local_kernels.h"

/* The workers are limited because each holds eight floats for every row of the matrix, and memory
 * bandwidth bounds the speed. */
enum { MAX_WORKERS = 8 };

typedef struct {
    const ost_panels *factor;
    const ost_entries *sources;
    float floor;
    int32_t *factor_row; /* By row of A: its row in the factor. */
    int32_t *panel;      /* By row of the factor: its panel. */
    int32_t *parents;    /* By panel: its parent in the elimination tree; a root is its own. */
    ost_groups batches;  /* The sources of each eight columns. */
    ost_entries_part *results;
    ost_local_workspace workspaces[MAX_WORKERS];
} local_solve_work;

/* Solves one batch in place, and returns how many values end above the floor. */
static int64_t solve(const local_solve_work *work, ost_local_workspace workspace)
{
#if OST_X86
    if (ost_use_avx2())
        return ost_substitute_avx2(work->factor, work->parents, work->floor, workspace);
#endif
    return substitute(work->factor, work->parents, work->floor, workspace);
}

/* Moves the values above the floor into `found`, and leaves the workspace zero. */
static void collect_solution(const local_solve_work *work, ost_local_workspace workspace,
                             int32_t first_column, ost_entries *found)
{
    const ost_panels *factor = work->factor;
    for (int32_t p = 0; p < factor->count; p++) {
        if (!workspace.live[p])
            continue;
        workspace.live[p] = false;
        const ost_panel *panel = &factor->panels[p];
        for (int32_t row = panel->first; row < panel->first + panel->width; row++) {
            for (unsigned above_floor = workspace.above_floor[row]; above_floor;
                 above_floor &= above_floor - 1) {
                int l = ost_first_lane(above_floor);
                ost_append_entry(found, factor->original[row], first_column + l,
                                 workspace.x[row].lane[l]);
            }
            workspace.x[row] = (ost_lanes){{0}};
            workspace.above_floor[row] = 0;
        }
    }
}

static void solve_batches(void *context, int64_t begin, int64_t end, int worker)
{
    const local_solve_work *work = context;
    const ost_entries *sources = work->sources;
    ost_local_workspace workspace = work->workspaces[worker];
    for (int64_t b = begin; b < end; b++) {
        for (int32_t i = work->batches.starts[b]; i < work->batches.starts[b + 1]; i++) {
            int32_t e = work->batches.items[i], row = work->factor_row[sources->rows[e]];
            workspace.x[row].lane[sources->columns[e] % OST_LANES] += (float)sources->values[e];
            workspace.live[work->panel[row]] = true;
        }
        ost_entries_part *result = &work->results[b];
        if (ost_reserve_entries(&result->found, solve(work, workspace), &result->memory) == OST_OK)
            collect_solution(work, workspace, (int32_t)b * OST_LANES, &result->found);
    }
}

static ost_status prepare(local_solve_work *work, int32_t batch_count, int workers,
                          ost_memory *memory)
{
    const ost_panels *factor = work->factor;
    int32_t *batch = OST_TEMP(memory, int32_t, work->sources->count);
    work->factor_row = OST_TEMP(memory, int32_t, factor->size);
    work->panel = OST_TEMP(memory, int32_t, factor->size);
    work->parents = OST_TEMP(memory, int32_t, factor->count);
    work->results = OST_TEMP(memory, ost_entries_part, batch_count);
    for (int w = 0; w < workers; w++) {
        work->workspaces[w] = (ost_local_workspace){OST_TEMP(memory, ost_lanes, factor->size),
                                                    OST_TEMP(memory, uint8_t, factor->size),
                                                    OST_TEMP(memory, bool, factor->count)};
    }
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t p = factor->count - 1; p >= 0; p--) {
        const ost_panel *panel = &factor->panels[p];
        work->parents[p] = panel->row_count > 0 ? work->panel[panel->rows[0]] : p;
        for (int32_t row = panel->first; row < panel->first + panel->width; row++) {
            work->panel[row] = p;
            work->factor_row[factor->original[row]] = row;
        }
    }
    for (int32_t e = 0; e < work->sources->count; e++)
        batch[e] = work->sources->columns[e] / OST_LANES;
    return ost_group_by_key(batch, NULL, work->sources->count, batch_count, &work->batches, memory);
}

ost_status ost_solve_local(const ost_panels *factor, const ost_entries *sources,
                           int32_t column_count, double floor, ost_entries *solution,
                           ost_progress *progress, ost_memory *memory)
{
    local_solve_work work = {.factor = factor, .sources = sources, .floor = (float)floor};
    int32_t batch_count = (column_count + OST_LANES - 1) / OST_LANES;
    int workers = ost_thread_count();
    workers = workers < MAX_WORKERS ? workers : MAX_WORKERS;
    workers = workers < batch_count ? workers : batch_count;
    OST_TRY(prepare(&work, batch_count, workers, memory));

    ost_loop loop = {.body = solve_batches, .context = &work, .count = batch_count, .grain = 1};
    loop.worker_limit = workers;
    ost_status status = ost_loop_run_with_progress(&loop, progress);
    return ost_join_parts(status, work.results, batch_count, solution, memory);
}
