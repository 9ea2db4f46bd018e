#include "sparse/local_solve.h"

#include "base/groups.h"
#include "base/pool.h"
#include "sparse/local_kernels.h"

/* Each thread holds a row of lanes for every row of the matrix, and memory bounds the speed. */
enum { MOST_WORKERS = 8 };

typedef struct {
    const ost_panels *factor;
    const ost_entries *sources;
    float floor;
    int32_t *place;     /* Row of A to row of the factor. */
    int32_t *panel;     /* By row of the factor. */
    int32_t *parents;   /* By panel; a root is its own. */
    ost_groups batches; /* The sources of each eight columns. */
    ost_entries_part *results;
    ost_local_space spaces[MOST_WORKERS];
} solver;

/* Returns how many values end above the floor. */
static int64_t solve(const solver *job, ost_local_space space)
{
#if OST_X86
    if (ost_use_avx2())
        return ost_substitute_avx2(job->factor, job->parents, job->floor, space);
#endif
    return substitute(job->factor, job->parents, job->floor, space);
}

/* Moves the values into `found`, and leaves the workspace zero. */
static void harvest(const solver *job, ost_local_space space, int32_t first_column,
                    ost_entries *found)
{
    const ost_panels *factor = job->factor;
    for (int32_t p = 0; p < factor->count; p++) {
        if (!space.live[p])
            continue;
        space.live[p] = false;
        const ost_panel *panel = &factor->panels[p];
        for (int32_t row = panel->first; row < panel->first + panel->width; row++) {
            for (unsigned warm = space.warm[row]; warm; warm &= warm - 1) {
                int l = ost_first_lane(warm);
                ost_append_entry(found, factor->original[row], first_column + l,
                                 space.x[row].lane[l]);
            }
            space.x[row] = (ost_lanes){{0}};
            space.warm[row] = 0;
        }
    }
}

static void solve_batches(void *context, int64_t begin, int64_t end, int worker)
{
    const solver *job = context;
    const ost_entries *sources = job->sources;
    ost_local_space space = job->spaces[worker];
    for (int64_t b = begin; b < end; b++) {
        for (int32_t i = job->batches.starts[b]; i < job->batches.starts[b + 1]; i++) {
            int32_t e = job->batches.items[i], row = job->place[sources->rows[e]];
            space.x[row].lane[sources->columns[e] % OST_LANES] += (float)sources->values[e];
            space.live[job->panel[row]] = true;
        }
        ost_entries_part *result = &job->results[b];
        if (ost_reserve_entries(&result->found, solve(job, space), &result->memory) == OST_OK)
            harvest(job, space, (int32_t)b * OST_LANES, &result->found);
    }
}

static ost_status prepare(solver *job, int32_t batch_count, int workers, ost_memory *memory)
{
    const ost_panels *factor = job->factor;
    int32_t *batch = OST_TEMP(memory, int32_t, job->sources->count);
    job->place = OST_TEMP(memory, int32_t, factor->size);
    job->panel = OST_TEMP(memory, int32_t, factor->size);
    job->parents = OST_TEMP(memory, int32_t, factor->count);
    job->results = OST_TEMP(memory, ost_entries_part, batch_count);
    for (int w = 0; w < workers; w++) {
        job->spaces[w] = (ost_local_space){OST_TEMP(memory, ost_lanes, factor->size),
                                           OST_TEMP(memory, uint8_t, factor->size),
                                           OST_TEMP(memory, bool, factor->count)};
    }
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t p = factor->count - 1; p >= 0; p--) {
        const ost_panel *panel = &factor->panels[p];
        job->parents[p] = panel->row_count > 0 ? job->panel[panel->rows[0]] : p;
        for (int32_t row = panel->first; row < panel->first + panel->width; row++) {
            job->panel[row] = p;
            job->place[factor->original[row]] = row;
        }
    }
    for (int32_t e = 0; e < job->sources->count; e++)
        batch[e] = job->sources->columns[e] / OST_LANES;
    return ost_group_by_key(batch, NULL, job->sources->count, batch_count, &job->batches, memory);
}

ost_status ost_solve_local(const ost_panels *factor, const ost_entries *sources,
                           int32_t column_count, double floor, ost_entries *solution,
                           ost_progress *progress, ost_memory *memory)
{
    solver job = {.factor = factor, .sources = sources, .floor = (float)floor};
    int32_t batch_count = (column_count + OST_LANES - 1) / OST_LANES;
    int workers = ost_thread_count();
    workers = workers < MOST_WORKERS ? workers : MOST_WORKERS;
    workers = workers < batch_count ? workers : batch_count;
    OST_TRY(prepare(&job, batch_count, workers, memory));

    ost_loop loop = {.body = solve_batches, .context = &job, .count = batch_count, .grain = 1};
    loop.worker_limit = workers;
    ost_status status = ost_loop_run_with_progress(&loop, progress);
    return ost_join_parts(status, job.results, batch_count, solution, memory);
}
