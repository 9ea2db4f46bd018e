#include "weights/transfer/inpaint.h"

#include <string.h>

#include "weights/spread.h"

/* 0.01 is 1.4 cm on a human. A shell is loose if most of it is farther off than that. */
static const double SNUG = 0.005, LOOSE = 0.01;

/* Around a step that is too high, springs give over a length that grows by this much a round. It
 * stops at about 30 cm, or a skirt of a few faces would no longer follow the legs. */
static const double EASING = 1.35;
enum { ROUNDS = 10 };

typedef struct {
    const ost_inpainting *task;
    int32_t *looseness; /* By shell: positive if it is loose. */
    bool *any_match;    /* By shell. */
    double *give;       /* By node. */
    bool *steep, *wider, *is_free;
    ost_node_weights nearest;
} inpaint_work;

static ost_status solve(const inpaint_work *job, ost_node_weights *rows, ost_progress *progress,
                        ost_memory *scratch, ost_memory *memory, ost_error *error)
{
    const ost_inpainting *task = job->task;
    ost_patch patch;
    ost_entries targets;
    OST_TRY(ost_cut_patch(task->surface, job->is_free, 2, &patch, scratch));
    double *stiffness = OST_KEEP(scratch, double, patch.free_count);
    OST_TRY(ost_reserve_entries(&targets, ost_count_influences(&job->nearest), scratch));
    for (int32_t m = 0; m < patch.free_count; m++) {
        int32_t n = patch.node[m], shell = task->surface->shell[n];
        double give =
            ost_clamp(job->give[n] / task->scale, 1e-6, ost_max(task->shells[shell].radius, 1e-6));
        stiffness[m] = task->matched[n] || !job->any_match[shell] ? pow(give, -4) : 0;
        ost_append_row(&targets, m, ost_row_of(&job->nearest, n), 1);
    }
    ost_polyharmonic system = {.patch = &patch, .order = 2, .stiffness = stiffness};
    OST_TRY(ost_spread_weights(system, &targets, rows, progress, memory, error));
    for (int32_t n = 0; n < rows->node_count; n++)
        rows->counts[n] = ost_limit_row(ost_row_of(rows, n), task->max_influences);
    return OST_OK;
}

static double highest_step(ost_row from, ost_row to)
{
    double most = 0, own = ost_max(ost_row_sum(from), 1e-30),
           other = ost_max(ost_row_sum(to), 1e-30);
    for (int32_t i = 0; i < from.count; i++)
        most = ost_max(most,
                       from.items[i].value / own - ost_weight_in(to, from.items[i].joint) / other);
    return most;
}

static bool find_steps(const inpaint_work *job, const ost_node_weights *rows)
{
    const ost_surface *surface = job->task->surface;
    bool any = false;
    for (int32_t e = 0; e < surface->edges.count; e++) {
        ost_edge ends = surface->edges.ends[e];
        ost_row a = ost_row_of(rows, ends.low), b = ost_row_of(rows, ends.high);
        if (job->looseness[surface->shell[ends.low]] > 0 &&
            ost_max(highest_step(a, b), highest_step(b, a)) > job->task->max_step)
            any = job->steep[ends.low] = job->steep[ends.high] = true;
    }
    return any;
}

/* The steep nodes, and more rings around them each round: the springs that hold a step may be far.
 */
static void ease(const inpaint_work *job, int round)
{
    const ost_surface *surface = job->task->surface;
    for (int ring = 0; ring <= round / 2; ring++) {
        for (int32_t e = 0; e < surface->edges.count; e++) {
            ost_edge ends = surface->edges.ends[e];
            if (job->steep[ends.low] || job->steep[ends.high])
                job->wider[ends.low] = job->wider[ends.high] = true;
        }
        memcpy(job->steep, job->wider, (size_t)surface->node_count);
    }
    double give = LOOSE * pow(EASING, round + 1);
    for (int32_t n = 0; n < surface->node_count; n++) {
        job->give[n] = job->wider[n] ? ost_max(job->give[n], give) : job->give[n];
        job->is_free[n] |= job->wider[n];
        job->steep[n] = job->wider[n] = false;
    }
}

static ost_status prepare(inpaint_work *job, const ost_node_weights *rows, ost_memory *memory)
{
    const ost_inpainting *task = job->task;
    int32_t count = task->surface->node_count;
    job->looseness = OST_KEEP(memory, int32_t, task->surface->shell_count);
    job->any_match = OST_KEEP(memory, bool, task->surface->shell_count);
    job->give = OST_KEEP(memory, double, count);
    job->steep = OST_KEEP(memory, bool, count);
    job->wider = OST_KEEP(memory, bool, count);
    job->is_free = OST_KEEP(memory, bool, count);
    OST_TRY(ost_copy_rows(rows, &job->nearest, memory));
    for (int32_t n = 0; n < count; n++) {
        job->any_match[task->surface->shell[n]] |= task->matched[n];
        job->looseness[task->surface->shell[n]] += task->gaps[n] > LOOSE ? 1 : -1;
        job->is_free[n] = !task->matched[n] || task->gaps[n] > SNUG;
        job->give[n] = task->gaps[n];
    }
    return OST_OK;
}

ost_status ost_inpaint_weights(const ost_inpainting *inpainting, ost_node_weights *rows,
                               ost_progress *progress, ost_memory *memory, ost_error *error)
{
    inpaint_work job = {.task = inpainting};
    OST_TRY(prepare(&job, rows, memory));
    for (int round = 0;; round++) {
        ost_memory scratch = {0};
        ost_status status = solve(&job, rows, progress, &scratch, memory, error);
        ost_memory_release(&scratch);
        if (status != OST_OK || round == ROUNDS || !find_steps(&job, rows))
            return status;
        ease(&job, round);
    }
}
