#include "sparse/local_solve.h"

#include "base/groups.h"
#include "base/pool.h"

/* Each thread holds a row of lanes for every row of the matrix, and memory bounds the speed. */
enum { MOST_WORKERS = 8 };

typedef struct {
    ost_lanes *x; /* Zero between batches. */
    bool *live;   /* By supernode: may hold something other than zero. */
} workspace;

typedef struct {
    const ost_supernodal *factor;
    const ost_entries *sources;
    double floor;
    ost_substitution kernels;
    int32_t *place;     /* Row of A to row of L. */
    int32_t *supernode; /* Row of L to its supernode. */
    ost_groups batches; /* The sources of each eight columns. */
    ost_entries_part *results;
    workspace spaces[MOST_WORKERS];
} solver;

/* -1 for a root. */
static int32_t parent_of(const solver *job, ost_supernode block)
{
    return block.height > block.width ? job->supernode[block.rows[block.width]] : -1;
}

static int count_above(const ost_lanes *row, double floor)
{
    int count = 0;
    for (int l = 0; l < OST_LANES; l++)
        count += row->lane[l] > floor;
    return count;
}

static bool border_is_warm(const solver *job, ost_supernode block, workspace space)
{
    int32_t parent = parent_of(job, block);
    if (parent < 0 || !space.live[parent])
        return false;
    for (int32_t r = block.width; r < block.height; r++) {
        if (count_above(&space.x[block.rows[r]], job->floor) > 0)
            return true;
    }
    return false;
}

/* Returns how many values end above the floor. */
static int64_t substitute(const solver *job, workspace space)
{
    for (int32_t s = 0; s < job->factor->supernode_count; s++) {
        if (!space.live[s])
            continue;
        ost_supernode block = ost_supernode_at(job->factor, s);
        job->kernels.forward(block, space.x);
        int32_t parent = parent_of(job, block);
        if (parent >= 0)
            space.live[parent] = true;
    }
    int64_t count = 0;
    for (int32_t s = job->factor->supernode_count - 1; s >= 0; s--) {
        ost_supernode block = ost_supernode_at(job->factor, s);
        space.live[s] = space.live[s] || border_is_warm(job, block, space);
        if (!space.live[s])
            continue;
        job->kernels.backward(block, space.x);
        for (int32_t c = 0; c < block.width; c++)
            count += count_above(&space.x[block.rows[c]], job->floor);
    }
    return count;
}

/* Moves the values into `found`, and leaves the workspace zero. */
static void harvest(const solver *job, workspace space, int32_t first_column, ost_entries *found)
{
    const ost_supernodal *factor = job->factor;
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        if (!space.live[s])
            continue;
        space.live[s] = false;
        for (int32_t row = factor->first_column[s]; row < factor->first_column[s + 1]; row++) {
            for (int l = 0; l < OST_LANES; l++) {
                if (space.x[row].lane[l] > job->floor)
                    ost_append_entry(found, factor->original[row], first_column + l,
                                     space.x[row].lane[l]);
            }
            space.x[row] = (ost_lanes){{0}};
        }
    }
}

static void solve_batches(void *context, int64_t begin, int64_t end, int worker)
{
    const solver *job = context;
    const ost_entries *sources = job->sources;
    workspace space = job->spaces[worker];
    for (int64_t b = begin; b < end; b++) {
        for (int32_t i = job->batches.starts[b]; i < job->batches.starts[b + 1]; i++) {
            int32_t e = job->batches.items[i], row = job->place[sources->rows[e]];
            space.x[row].lane[sources->columns[e] % OST_LANES] += sources->values[e];
            space.live[job->supernode[row]] = true;
        }
        ost_entries_part *result = &job->results[b];
        if (ost_reserve_entries(&result->found, substitute(job, space), &result->memory) == OST_OK)
            harvest(job, space, (int32_t)b * OST_LANES, &result->found);
    }
}

static ost_status prepare(solver *job, int32_t batch_count, int workers, ost_memory *memory)
{
    const ost_supernodal *factor = job->factor;
    int32_t *batch = OST_TEMP(memory, int32_t, job->sources->count);
    job->place = OST_TEMP(memory, int32_t, factor->size);
    job->supernode = OST_TEMP(memory, int32_t, factor->size);
    job->results = OST_TEMP(memory, ost_entries_part, batch_count);
    for (int w = 0; w < workers; w++) {
        job->spaces[w] = (workspace){OST_TEMP(memory, ost_lanes, factor->size),
                                     OST_TEMP(memory, bool, factor->supernode_count)};
    }
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t s = 0; s < factor->supernode_count; s++) {
        for (int32_t row = factor->first_column[s]; row < factor->first_column[s + 1]; row++) {
            job->supernode[row] = s;
            job->place[factor->original[row]] = row;
        }
    }
    for (int32_t e = 0; e < job->sources->count; e++)
        batch[e] = job->sources->columns[e] / OST_LANES;
    return ost_group_by_key(batch, NULL, job->sources->count, batch_count, &job->batches, memory);
}

ost_status ost_solve_local(const ost_supernodal *factor, const ost_entries *sources,
                           int32_t column_count, double floor, ost_entries *solution,
                           ost_progress *progress, ost_memory *memory)
{
    solver job = {.factor = factor, .sources = sources, .floor = floor};
    job.kernels = ost_substitution_kernels();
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
