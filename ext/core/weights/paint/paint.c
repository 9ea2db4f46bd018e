#include "weights/paint/paint.h"

#include <string.h>

#include "base/check.h"
#include "geom/walk.h"
#include "weights/auto/heat.h"
#include "weights/spread.h"

/* Along the surface, in distances to the bone. A change fades by e over less than half of one. */
static const double CLAIM = 0.5, REACH = 2;
static const double RIGID_PACE = 1e-3; /* One mark claims a whole rigid shell. */
static const double SPARE = 0.02;      /* Of the next bone, where a bar leaves little else. */

ost_status ost_prepare_paint_state(ost_paint_state *paint_state, ost_memory *memory)
{
    bool *all = OST_TEMP(memory, bool, paint_state->surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    memset(all, true, (size_t)paint_state->surface->node_count);
    return ost_cut_patch(paint_state->surface, all, 1, &paint_state->graph, memory);
}

ost_status ost_read_marks(const ost_marks *marks, int32_t vertex_count, const ost_surface *surface,
                          const ost_bones *bones, ost_node_weights *by_node, ost_memory *memory,
                          ost_error *error)
{
    OST_TRY(
        ost_check_indices("marks", marks->rows, marks->count, 1, vertex_count, "vertices", error));
    OST_TRY(ost_check_indices("marks", marks->columns, marks->count, 1, bones->joint_count,
                              "joints", error));
    OST_TRY(ost_check_finite("marks", marks->values, marks->count, 1, error));
    ost_entries entries;
    OST_TRY(ost_reserve_entries(&entries, marks->count, memory));
    for (int32_t e = 0; e < marks->count; e++) {
        if (marks->values[e] != 0 && bones->of_joint[marks->columns[e]] < 0)
            return OST_REJECT(error, "vertex %d is marked for joint %d, which does not deform",
                              marks->rows[e], marks->columns[e]);
        if (surface->node[marks->rows[e]] >= 0)
            ost_append_entry(&entries, surface->node[marks->rows[e]], marks->columns[e],
                             marks->values[e]);
    }
    return ost_gather_influences(&entries, surface->node_count, bones->joint_count, by_node,
                                 memory);
}

typedef struct {
    const ost_paint_state *paint_state;
    const ost_stroke *stroke;
    const ost_node_weights *base, *current;
    int32_t *near, *claimant; /* By node: a seed or a mark, or -1. */
    ost_patch patch;
    ost_polyharmonic system;
    ost_influence *wish; /* Room for one row. */
    bool *barred;        /* By bone; work space. */
    ost_memory *memory;
} painting;

static double distance_at(const ost_paint_state *paint_state, int32_t node)
{
    return ost_clamp(paint_state->owners[node].distance, 1e-4, 1);
}

/* -1 for a mark that says whose the node is, 1 for one that fixes it, and 0 for bars alone. */
static int sort_of(ost_row mark)
{
    int sort = 0;
    for (int32_t i = 0; i < mark.count; i++)
        sort = mark.items[i].value < 0 || sort < 0 ? -1 : sort || mark.items[i].value > 0;
    return sort;
}

static bool is_fixed(const painting *job, int32_t node)
{
    return job->stroke->fixed && job->stroke->fixed[node];
}

static bool is_marked(const painting *job, int32_t node)
{
    return job->stroke->marks->counts[node] > 0 && !is_fixed(job, node);
}

/* The nearest of the barred bones' parents and children, or failing those of all that are left. */
static int32_t next_bone(const painting *job, ost_row mark, int32_t node)
{
    const ost_bones *bones = job->paint_state->bones;
    for (int related = 1; related >= 0; related--) {
        bool any = false;
        for (int32_t b = 0; b < bones->count; b++) {
            bool is_kin = !related, is_barred = false;
            for (int32_t i = 0; i < mark.count; i++) {
                int32_t bar = bones->of_joint[mark.items[i].joint];
                is_barred |= bar == b;
                is_kin |= bar >= 0 && (bones->parent[b] == bar || bones->parent[bar] == b);
            }
            any |= !(job->barred[b] = is_barred || !is_kin);
        }
        if (any)
            return ost_nearest_bone(bones, job->barred, job->paint_state->surface->points[node]);
    }
    return -1;
}

static ost_row without_the_barred(const painting *job, ost_row mark, int32_t node)
{
    ost_row base = ost_row_of(job->base, node), wish = {job->wish, 0};
    for (int32_t i = 0; i < base.count; i++) {
        bool is_barred = false;
        for (int32_t k = 0; k < mark.count; k++)
            is_barred |= mark.items[k].joint == base.items[i].joint;
        if (!is_barred)
            wish.items[wish.count++] = base.items[i];
    }
    double spare = SPARE - ost_row_sum(wish);
    int32_t bone = spare > 0 ? next_bone(job, mark, node) : -1;
    if (bone >= 0)
        wish.items[wish.count++] =
            (ost_influence){job->paint_state->bones->joint[bone], (float)spare};
    return wish.count > 0 ? wish : base;
}

/* Appends what the mark on `marked` wants `node` to have. */
static void append_wish(const painting *job, int32_t marked, int32_t node, int32_t place,
                        ost_entries *entries)
{
    ost_row mark = ost_row_of(job->stroke->marks, marked), wish = {job->wish, 0};
    int sort = sort_of(mark);
    for (int32_t i = 0; i < mark.count; i++) {
        if (mark.items[i].value * (float)sort > 0)
            wish.items[wish.count++] =
                (ost_influence){mark.items[i].joint, fabsf(mark.items[i].value)};
    }
    wish = sort == 0 ? without_the_barred(job, mark, node) : wish;
    ost_append_row(entries, place, wish, 1 / ost_max(ost_row_sum(wish), 1e-30));
}

static ost_status find_ground(painting *job)
{
    const ost_paint_state *paint_state = job->paint_state;
    int32_t count = paint_state->surface->node_count;
    float *paces = OST_TEMP(job->memory, float, count);
    bool *chosen = OST_TEMP(job->memory, bool, count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < count; n++) {
        bool rigid = paint_state->kinds[paint_state->surface->shell[n]] == OST_KIND_RIGID;
        paces[n] = (float)(rigid ? RIGID_PACE : 1 / distance_at(paint_state, n));
    }
    OST_TRY(ost_walk_from_seeds(&(ost_walk){&paint_state->graph, paces, job->stroke->seeds, REACH},
                                &job->near, job->memory));
    for (int32_t n = 0; n < count; n++)
        chosen[n] = job->near[n] >= 0 && is_marked(job, n);
    OST_TRY(ost_walk_from_seeds(&(ost_walk){&paint_state->graph, paces, chosen, CLAIM},
                                &job->claimant, job->memory));
    for (int32_t n = 0; n < count; n++) {
        chosen[n] = job->near[n] >= 0 && !is_marked(job, n) && !is_fixed(job, n);
        if (job->claimant[n] >= 0 && sort_of(ost_row_of(job->stroke->marks, job->claimant[n])) > 0)
            job->claimant[n] = -1;
    }
    return ost_cut_patch(paint_state->surface, chosen, 1, &job->patch, job->memory);
}

/* The pull on the change of a claimed member: from the heat that the base implies to the mark's. */
static void append_claim(const painting *job, int32_t m, ost_entries *given)
{
    const ost_patch *patch = &job->patch;
    double spring = ost_spring(&job->system, m), own = 1;
    append_wish(job, job->claimant[patch->node[m]], patch->node[m], m, given);
    for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++) {
        double tie = job->system.metric.weights[i] / spring;
        ost_append_row(given, m, ost_row_of(job->base, patch->node[patch->neighbours[i]]), tie);
        own += tie;
    }
    ost_append_row(given, m, ost_row_of(job->base, patch->node[m]), -own);
}

static int64_t longest_wish(const painting *job)
{
    return (int64_t)ost_longest_row(job->base) + ost_longest_row(job->current) +
           ost_longest_row(job->stroke->marks) + 1;
}

static ost_status find_changes(painting *job, ost_entries *changes, ost_progress *progress,
                               ost_error *error)
{
    const ost_patch *patch = &job->patch;
    double *stiffness = OST_KEEP(job->memory, double, patch->free_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    int64_t rows = 2 * (int64_t)(patch->count - patch->free_count);
    for (int32_t m = 0; m < patch->free_count; m++) {
        stiffness[m] = OST_HEAT_STRENGTH / pow(distance_at(job->paint_state, patch->node[m]), 2);
        if (job->claimant[patch->node[m]] >= 0)
            rows += 2 + patch->first_neighbour[m + 1] - patch->first_neighbour[m];
    }
    job->system = (ost_polyharmonic){.patch = patch, .order = 1, .stiffness = stiffness};
    OST_TRY(ost_factor_polyharmonic(&job->system, progress, job->memory, error));

    ost_entries given;
    OST_TRY(ost_reserve_entries(&given, rows * longest_wish(job), job->memory));
    for (int32_t m = 0; m < patch->count; m++) {
        int32_t node = patch->node[m];
        if (m < patch->free_count && job->claimant[node] >= 0)
            append_claim(job, m, &given);
        if (m < patch->free_count)
            continue;
        if (job->near[node] >= 0 && is_marked(job, node))
            append_wish(job, node, node, m, &given);
        else
            ost_append_row(&given, m, ost_row_of(job->current, node), 1);
        ost_append_row(&given, m, ost_row_of(job->base, node), -1);
    }
    return ost_spread(&job->system, &given, job->base->joint_count, changes, progress, job->memory);
}

/* Rows for the free members, and then for the marked nodes; `nodes` says whose they are. */
static ost_status add_changes(const painting *job, const ost_entries *changes, int32_t *nodes,
                              ost_node_weights *fresh)
{
    int32_t count = job->patch.free_count;
    memcpy(nodes, job->patch.node, (size_t)count * sizeof *nodes);
    for (int32_t n = 0; n < job->base->node_count; n++) {
        if (job->near[n] >= 0 && is_marked(job, n))
            nodes[count++] = n;
    }
    ost_entries sums;
    OST_TRY(ost_reserve_entries(&sums, changes->count + count * longest_wish(job), job->memory));
    for (int32_t e = 0; e < changes->count; e++)
        ost_append_entry(&sums, changes->rows[e], changes->columns[e], changes->values[e]);
    for (int32_t i = 0; i < count; i++) {
        if (i < job->patch.free_count)
            ost_append_row(&sums, i, ost_row_of(job->base, nodes[i]), 1);
        else
            append_wish(job, nodes[i], nodes[i], i, &sums);
    }
    OST_TRY(ost_gather_influences(&sums, count, job->base->joint_count, fresh, job->memory));
    for (int32_t i = 0; i < count; i++) {
        fresh->counts[i] = ost_thin_row(ost_row_of(fresh, i),
                                        i < job->patch.free_count ? 4 * OST_SPREAD_FLOOR : 0);
        if (fresh->counts[i] == 0)
            ost_give_wholly(
                fresh, i,
                job->paint_state->bones->joint[job->paint_state->owners[nodes[i]].bones[0]]);
        if (job->stroke->changed)
            job->stroke->changed[nodes[i]] = true;
    }
    return OST_OK;
}

static ost_status paint(painting *job, ost_node_weights *weights, ost_progress *progress,
                        ost_memory *memory, ost_error *error)
{
    int32_t *nodes = OST_KEEP(job->memory, int32_t, weights->node_count);
    job->wish = OST_KEEP(job->memory, ost_influence, longest_wish(job));
    job->barred = OST_KEEP(job->memory, bool, job->paint_state->bones->count);
    ost_entries changes;
    ost_node_weights fresh;
    OST_TRY(find_ground(job));
    OST_TRY(find_changes(job, &changes, progress, error));
    OST_TRY(add_changes(job, &changes, nodes, &fresh));
    return ost_replace_rows(weights, nodes, &fresh, memory);
}

ost_status ost_paint(const ost_paint_state *paint_state, const ost_stroke *stroke,
                     ost_node_weights *weights, ost_progress *progress, ost_memory *memory,
                     ost_error *error)
{
    ost_memory scratch = {0};
    painting job = {
        .paint_state = paint_state, .stroke = stroke, .current = weights, .memory = &scratch};
    job.base = stroke->base ? stroke->base : weights;
    ost_status status = paint(&job, weights, progress, memory, error);
    ost_memory_release(&scratch);
    return status;
}
