#include "ik/solver.h"

#include "base/pool.h"
#include "ik/search.h"

enum { GRAIN = 16 };

static void solve_problems(void *context, int64_t begin, int64_t end, int worker)
{
    ost_ik_search *const *searches = context;
    for (int64_t problem = begin; problem < end; problem++)
        ost_ik_solve_one(searches[worker], problem);
}

ost_status ost_ik_solve(const ost_ik_rig *rig, const ost_ik_options *options,
                        const ost_ik_batch *batch, ost_progress *progress, ost_memory *memory,
                        ost_error *error)
{
    ost_ik_chain chain;
    OST_TRY(ost_ik_begin(rig, batch, &chain, memory, error));
    if (batch->poles && rig->effector_count > 1)
        return OST_REJECT(error, "poles need a solver with one effector, not %d",
                          rig->effector_count);

    int workers = batch->is_motion || batch->poses.count <= GRAIN ? 1 : ost_thread_count();
    /* Each search is allocated alone, so that no two workers share a cache line. */
    ost_ik_search *searches[OST_MAX_THREADS] = {0};
    for (int w = 0; w < workers; w++) {
        searches[w] = OST_KEEP(memory, ost_ik_search, 1);
        if (searches[w])
            ost_ik_reserve_search(&chain, options, batch, searches[w], memory);
    }
    if (memory->failed)
        return OST_NO_MEMORY;

    ost_loop loop = {
        .body = solve_problems, .context = (void *)searches, .count = batch->poses.count};
    loop.grain = GRAIN;
    loop.worker_limit = workers;
    OST_TRY(ost_progress_stage(progress, 1));
    OST_TRY(batch->is_motion ? ost_ik_track(searches[0], progress)
                             : ost_loop_run_with_progress(&loop, progress));
    return ost_progress_stage(progress, 1);
}

ost_status ost_ik_probe(const ost_ik_rig *rig, const ost_ik_batch *batch, double step,
                        double *jacobian, ost_memory *memory, ost_error *error)
{
    ost_ik_chain chain;
    ost_ik_search search;
    ost_ik_options options = {0};
    OST_TRY(ost_ik_begin(rig, batch, &chain, memory, error));
    ost_ik_reserve_search(&chain, &options, batch, &search, memory);
    if (memory->failed)
        return OST_NO_MEMORY;

    ost_ik_descent *descent = &search.descent;
    for (int64_t c = 0; c < batch->poses.count; c++) {
        ost_ik_load_problem(&search, c);
        int32_t count = ost_ik_linearize(descent);
        if (c >= count)
            break;
        ost_ik_column *column = &descent->columns[c];
        for (int32_t r = column->first_row; r < column->end_row; r++)
            jacobian[6 * c * chain.tip_count + r] = column->values[r];
        column->amount = step;
        ost_ik_take_step(descent, count);
        ost_ik_store(&descent->pose, &batch->poses, c, c);
    }
    return OST_OK;
}
