/* Bounds steps by Jacobi sweeps of projections:
 * the two rows of each steep edge move towards each other. */
#include "weights/transfer/steps.h"

#include <string.h>

#include "geom/patch.h"

/* An edge longer than LONG_EDGE may have a higher step, or a skirt of a few faces would no longer
 * follow the legs. The length is in the source's frame: 8 cm on a human. */
static const double LONG_EDGE = 0.06, STEP_OF_LONG_EDGE = 0.2;
/* The sweeps aim at this fraction of the bound, so that they get under the bound in finite time. */
static const double AIM = 0.95;
static const double FLOOR = 1e-3;
/* Limiting the influences after a round can make new steps, which the next round takes out. */
enum { ROUNDS = 4, MOST_SWEEPS = 200, MOST_RINGS = 24 };

typedef struct {
    const ost_step_limit *limit;
    ost_patch patch;
    /* The number of columns, and the joint of each: those that have weight on the patch. */
    int32_t width, *joints;
    float *now, *next; /* The weights before and after a sweep: by member, then by column. */
    bool *moved;       /* By member: it moved in the last sweep. */
    bool *steep;       /* By member: one of its edges is too steep. */
    /* By entry of the patch's `neighbours`: the fraction of that edge's step to remove. */
    float *excess;
    ost_memory *memory;
} steps_work;

static double bound_of(const ost_step_limit *limit, int32_t a, int32_t b)
{
    const ost_vec3 *points = limit->surface->points;
    double length = limit->scale * ost_distance(points[a], points[b]) / LONG_EDGE;
    return ost_max(limit->max_step, STEP_OF_LONG_EDGE * length * length);
}

static double highest_drop(ost_row from, ost_row to)
{
    double most = 0, own = ost_max(ost_row_sum(from), 1e-30),
           other = ost_max(ost_row_sum(to), 1e-30);
    for (int32_t i = 0; i < from.count; i++)
        most = ost_max(most,
                       from.items[i].value / own - ost_weight_in(to, from.items[i].joint) / other);
    return most;
}

/* Cuts a patch wide enough for a ramp around the steep edges,
 * and leaves it empty if no edge is steep. */
static ost_status find_patch(steps_work *job, const ost_node_weights *rows)
{
    const ost_step_limit *limit = job->limit;
    const ost_surface *surface = limit->surface;
    bool *steep = OST_TEMP(job->memory, bool, surface->node_count), any = false;
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t e = 0; e < surface->edges.count; e++) {
        ost_edge ends = surface->edges.ends[e];
        ost_row a = ost_row_of(rows, ends.low), b = ost_row_of(rows, ends.high);
        if (limit->loose[surface->shell[ends.low]] &&
            ost_max(highest_drop(a, b), highest_drop(b, a)) > bound_of(limit, ends.low, ends.high))
            any = steep[ends.low] = steep[ends.high] = true;
    }
    int rings = (int)ost_min(1 + 1 / ost_max(limit->max_step, 1e-9), MOST_RINGS);
    return any ? ost_cut_patch(surface, steep, rings, &job->patch, job->memory) : OST_OK;
}

static ost_status read_rows(steps_work *job, const ost_node_weights *rows)
{
    const ost_patch *patch = &job->patch;
    /* By joint: its column, plus one. */
    int32_t *columns = OST_TEMP(job->memory, int32_t, rows->joint_count);
    job->joints = OST_KEEP(job->memory, int32_t, rows->joint_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < patch->count; m++) {
        ost_row row = ost_row_of(rows, patch->node[m]);
        for (int32_t i = 0; i < row.count; i++) {
            if (columns[row.items[i].joint])
                continue;
            job->joints[job->width++] = row.items[i].joint;
            columns[row.items[i].joint] = job->width;
        }
    }
    int64_t size = (int64_t)patch->count * job->width;
    job->now = OST_KEEP(job->memory, float, size);
    job->next = OST_KEEP(job->memory, float, size);
    job->moved = OST_KEEP(job->memory, bool, patch->count);
    job->steep = OST_KEEP(job->memory, bool, patch->count);
    job->excess = OST_KEEP(job->memory, float, patch->first_neighbour[patch->count]);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int64_t m = 0; m < patch->count; m++) {
        ost_row row = ost_row_of(rows, patch->node[m]);
        double sum = ost_row_sum(row);
        for (int32_t i = 0; i < row.count; i++)
            job->now[m * job->width + columns[row.items[i].joint] - 1] =
                (float)(row.items[i].value / sum);
        job->moved[m] = true;
    }
    memcpy(job->next, job->now, (size_t)size * sizeof *job->now);
    return OST_OK;
}

/* Measures the steps along the edges of the members that have moved. Returns whether any step is
 * over its bound. */
static bool measure_steps(const steps_work *job)
{
    const ost_patch *patch = &job->patch;
    bool any = false;
    for (int64_t m = 0; m < patch->count; m++) {
        job->steep[m] = false;
        for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++) {
            int64_t other = patch->neighbours[i];
            if (!job->moved[m] && !job->moved[other])
                continue;
            double step = 0, bound = bound_of(job->limit, patch->node[m], patch->node[other]);
            for (int32_t c = 0; c < job->width; c++)
                step = ost_max(
                    step, fabsf(job->now[m * job->width + c] - job->now[other * job->width + c]));
            job->excess[i] = step > AIM * bound ? (float)(1 - AIM * bound / step) : 0;
            job->steep[m] |= job->excess[i] > 0;
            any |= step > (1 + AIM) / 2 * bound;
        }
    }
    return any;
}

/* Moves each steep member's row towards its neighbours' rows. The blend is convex, so sums and
 * signs are kept. */
static void sweep(const steps_work *job)
{
    const ost_patch *patch = &job->patch;
    int64_t width = job->width;
    for (int64_t m = 0; m < patch->count; m++) {
        int32_t first = patch->first_neighbour[m], end = patch->first_neighbour[m + 1];
        job->moved[m] = job->steep[m];
        for (int32_t i = first; job->moved[m] && i < end; i++) {
            int64_t other = patch->neighbours[i];
            float blend = job->excess[i] / (float)(2 * (end - first));
            for (int64_t c = 0; c < width && blend > 0; c++)
                job->next[m * width + c] +=
                    blend * (job->now[other * width + c] - job->now[m * width + c]);
        }
    }
    for (int64_t m = 0; m < patch->count; m++) {
        if (job->moved[m])
            memcpy(job->now + m * width, job->next + m * width, (size_t)width * sizeof *job->now);
    }
}

static ost_status write_rows(const steps_work *job, ost_node_weights *rows, ost_memory *memory)
{
    int64_t size = (int64_t)job->patch.count * job->width, count = 0;
    for (int64_t i = 0; i < size; i++)
        count += job->now[i] > 0;
    ost_entries entries;
    ost_node_weights fresh;
    OST_TRY(ost_reserve_entries(&entries, count, job->memory));
    for (int64_t i = 0; i < size; i++) {
        if (job->now[i] > 0)
            ost_append_entry(&entries, (int32_t)(i / job->width), job->joints[i % job->width],
                             job->now[i]);
    }
    OST_TRY(
        ost_gather_influences(&entries, job->patch.count, rows->joint_count, &fresh, job->memory));
    for (int32_t m = 0; m < fresh.node_count; m++) {
        fresh.counts[m] = ost_thin_row(ost_row_of(&fresh, m), FLOOR);
        fresh.counts[m] = ost_limit_row(ost_row_of(&fresh, m), job->limit->max_influences);
    }
    return ost_replace_rows(rows, job->patch.node, &fresh, memory);
}

static ost_status run_round(steps_work *job, ost_node_weights *rows, ost_progress *progress,
                            ost_memory *memory)
{
    OST_TRY(find_patch(job, rows));
    if (job->patch.count == 0)
        return OST_OK;
    OST_TRY(read_rows(job, rows));
    for (int i = 0; i < MOST_SWEEPS && measure_steps(job); i++) {
        OST_TRY(ost_progress_update(progress, 0));
        sweep(job);
    }
    return write_rows(job, rows, memory);
}

ost_status ost_limit_steps(const ost_step_limit *limit, ost_node_weights *rows, bool *changed,
                           ost_progress *progress, ost_memory *memory)
{
    for (int round = 0; round < ROUNDS; round++) {
        ost_memory scratch = {0};
        steps_work job = {.limit = limit, .memory = &scratch};
        ost_status status = run_round(&job, rows, progress, memory);
        ost_memory_release(&scratch);
        *changed = round > 0 || job.patch.count > 0;
        if (status != OST_OK || job.patch.count == 0)
            return status;
    }
    return OST_OK;
}
