#include "weights/paint/marks.h"

#include <string.h>

#include "geom/walk.h"
#include "weights/auto/heat.h"
#include "weights/spread.h"

/* Where a bar leaves a node less weight than this,
 * the nearest other bone makes up the difference. */
static const double LEAST_LEFT = 0.02;

typedef struct {
    const ost_paint_state *paint_state;
    const ost_stroke *stroke;
    const bool *region;
    bool barring; /* This pass applies the bars, and not the other marks. */
    const ost_node_weights *base, *current;

    /* By node: it gets the target row of its own mark (`pinned`), or is solved for (`is_free`). */
    bool *pinned, *is_free;
    int32_t *owning_mark; /* By node: the marked node that it takes its heat from, or -1. */
    ost_patch patch;
    ost_polyharmonic system;
    ost_influence *target; /* Room for one target row. */
    bool *excluded;        /* By bone: next_bone may not choose it. */
    ost_memory *memory;
} marks_work;

ost_mark_type ost_mark_at(const ost_stroke *stroke, int32_t node)
{
    ost_row mark = ost_row_of(stroke->marks, node);
    if (mark.count == 0 || ost_is_fixed(stroke, node))
        return OST_UNMARKED;
    ost_mark_type type = OST_MARK_BARS;
    for (int32_t i = 0; i < mark.count; i++) {
        if (mark.items[i].value < 0)
            return OST_MARK_ASSIGNS;
        type = mark.items[i].value > 0 ? OST_MARK_FIXES : type;
    }
    return type;
}

static ost_row mark_of(const marks_work *job, int32_t node)
{
    return ost_row_of(job->stroke->marks, node);
}

static double barred_weight(ost_row mark, ost_row row)
{
    double sum = 0;
    for (int32_t i = 0; i < mark.count; i++)
        sum += ost_weight_in(row, mark.items[i].joint);
    return sum;
}

/* Drops the barred joints from the row, and returns its new length. */
static int32_t drop_barred(ost_row mark, ost_row row)
{
    int32_t kept = 0;
    for (int32_t i = 0; i < row.count; i++) {
        if (!ost_names_joint(mark, row.items[i].joint))
            row.items[kept++] = row.items[i];
    }
    return kept;
}

/* ---- Target rows ---- */

/* Returns the bone that takes over from barred ones: the nearest of their parents and children, or
 * failing those the nearest bone that is not barred, or -1. */
static int32_t next_bone(const marks_work *job, ost_row mark, int32_t node)
{
    const ost_bones *bones = job->paint_state->bones;
    for (int related = 1; related >= 0; related--) {
        bool any = false;
        for (int32_t b = 0; b < bones->count; b++) {
            bool eligible = !related, is_barred = false;
            for (int32_t i = 0; i < mark.count; i++) {
                int32_t bar = bones->of_joint[mark.items[i].joint];
                is_barred |= bar == b;
                eligible |= bar >= 0 && (bones->parent[b] == bar || bones->parent[bar] == b);
            }
            any |= !(job->excluded[b] = is_barred || !eligible);
        }
        if (any)
            return ost_nearest_bone(bones, job->excluded, job->paint_state->surface->points[node]);
    }
    return -1;
}

static ost_row barred_target(const marks_work *job, ost_row mark, int32_t node)
{
    ost_row base = ost_row_of(job->base, node), target = {job->target, base.count};
    memcpy(target.items, base.items, (size_t)base.count * sizeof *base.items);
    target.count = drop_barred(mark, target);
    double lack = LEAST_LEFT - ost_row_sum(target);
    int32_t bone = lack > 0 ? next_bone(job, mark, node) : -1;
    if (bone >= 0)
        target.items[target.count++] =
            (ost_influence){job->paint_state->bones->joint[bone], (float)lack};
    return target.count > 0 ? target : base;
}

/* Appends the target row that the mark on the node `marked` sets for `node`,
 * scaled to sum to `total`. */
static void append_target(const marks_work *job, int32_t marked, int32_t node, double total,
                          int32_t place, ost_entries *entries)
{
    ost_row mark = mark_of(job, marked), target = {job->target, 0};
    ost_mark_type type = ost_mark_at(job->stroke, marked);
    for (int32_t i = 0; i < mark.count; i++) {
        float value = type == OST_MARK_ASSIGNS ? -mark.items[i].value : mark.items[i].value;
        if (value > 0)
            target.items[target.count++] = (ost_influence){mark.items[i].joint, value};
    }
    if (type == OST_MARK_BARS) {
        const ost_paint_state *state = job->paint_state;
        bool rigid = ost_policy_of(state->kinds[state->surface->shell[node]]).is_rigid;
        target = barred_target(job, mark, rigid ? marked : node);
    }
    ost_append_row(entries, place, target, total / ost_max(ost_row_sum(target), 1e-30));
}

/* ---- The patch to solve on ---- */

/* Whether the node has a mark for this pass to apply. A bar is active only where the node has
 * weight on a barred joint. */
static bool is_active(const marks_work *job, int32_t node)
{
    ost_mark_type type = job->region[node] ? ost_mark_at(job->stroke, node) : OST_UNMARKED;
    if (!job->barring)
        return type > OST_MARK_BARS;
    return type == OST_MARK_BARS &&
           barred_weight(mark_of(job, node), ost_row_of(job->base, node)) > 0;
}

static bool bars_all_of(ost_row mark, ost_row other)
{
    bool all = true;
    for (int32_t i = 0; i < other.count; i++)
        all &= ost_names_joint(mark, other.items[i].joint);
    return all;
}

/* Sorts the nodes in reach into free ones and those that `holds` keeps still. Assigned and fixed
 * nodes keep still while the bars are applied, and so does a bar that repeats the nearest active
 * one. `nearest` is by node: the nearest active mark within reach, or -1. */
static void choose_nodes(const marks_work *job, const int32_t *nearest, bool *holds)
{
    for (int32_t n = 0; n < job->base->node_count; n++) {
        if (!job->region[n] || (nearest && nearest[n] < 0) || ost_is_fixed(job->stroke, n))
            continue;
        holds[n] =
            job->pinned[n] || ost_mark_at(job->stroke, n) > OST_MARK_BARS ||
            (job->barring && nearest && bars_all_of(mark_of(job, n), mark_of(job, nearest[n])));
        job->is_free[n] = !holds[n];
    }
}

/* Cuts the patch to solve on, and sets `*any` to whether there is anything to solve. The job's
 * `owning_mark` is a temporary of its memory. */
static ost_status find_patch(marks_work *job, bool *any)
{
    const ost_paint_state *state = job->paint_state;
    int32_t count = state->surface->node_count, *nearest = NULL;
    bool *holds = OST_TEMP(job->memory, bool, count), erasing = job->base != job->current;
    job->pinned = OST_KEEP(job->memory, bool, count);
    job->is_free = OST_KEEP(job->memory, bool, count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    *any = erasing;
    for (int32_t n = 0; n < count; n++)
        *any |= job->pinned[n] = is_active(job, n);
    if (!*any)
        return OST_OK;

    ost_walk walk = {&state->graph, state->cost_per_length, job->pinned, OST_MARK_REACH, NULL};
    if (!erasing)
        OST_TRY(ost_walk_from_seeds(&walk, &nearest, job->memory));
    choose_nodes(job, nearest, holds);
    walk.seeds = holds, walk.limit = OST_MARK_CLAIM;
    OST_TRY(ost_walk_from_seeds(&walk, &job->owning_mark, job->memory));
    ost_mark_type owning_type = job->barring ? OST_MARK_BARS : OST_MARK_ASSIGNS;
    for (int32_t n = 0; n < count; n++) {
        if (job->owning_mark[n] >= 0 &&
            ost_mark_at(job->stroke, job->owning_mark[n]) != owning_type)
            job->owning_mark[n] = -1;
    }
    return ost_cut_patch(state->surface, job->is_free, 1, &job->patch, job->memory);
}

/* ---- The solve for the change from the base weights ---- */

/* Appends `factor` times the part of the node's base row that the mark takes over: the whole row
 * for an assignment, and the barred joints' weights for a bar.
 * Returns the sum of what it appended. */
static double append_overridden(const marks_work *job, ost_row mark, int32_t node, double factor,
                                int32_t place, ost_entries *entries)
{
    ost_row row = ost_row_of(job->base, node);
    double sum = 0;
    for (int32_t i = 0; i < row.count; i++) {
        if (job->barring && !ost_names_joint(mark, row.items[i].joint))
            continue;
        ost_append_entry(entries, place, row.items[i].joint, factor * row.items[i].value);
        sum += factor * row.items[i].value;
    }
    return sum;
}

/* Appends the spring target of a member that has an owning mark. The base weights w imply the heat
 * h = w + L w / spring, and the member's change is drawn towards the mark's target row minus h. */
static void append_owned_target(const marks_work *job, int32_t m, ost_entries *given)
{
    const ost_patch *patch = &job->patch;
    int32_t node = patch->node[m], marked = job->owning_mark[node];
    ost_row mark = mark_of(job, marked);
    double spring = ost_spring(&job->system, m), diagonal = 1, heat = 0;
    for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++) {
        double coupling = job->system.metric.weights[i] / spring;
        heat -= append_overridden(job, mark, patch->node[patch->neighbours[i]], coupling, m, given);
        diagonal += coupling;
    }
    heat -= append_overridden(job, mark, node, -diagonal, m, given);
    append_target(job, marked, node, job->barring ? heat : 1, m, given);
}

static int64_t longest_target(const marks_work *job)
{
    return (int64_t)ost_longest_row(job->base) + ost_longest_row(job->current) +
           ost_longest_row(job->stroke->marks) + 1;
}

static ost_status find_changes(marks_work *job, ost_entries *changes, ost_progress *progress,
                               ost_error *error)
{
    const ost_patch *patch = &job->patch;
    double *stiffness = OST_KEEP(job->memory, double, patch->free_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    int64_t rows = 2 * (int64_t)(patch->count - patch->free_count);
    for (int32_t m = 0; m < patch->free_count; m++) {
        double distance = ost_bone_distance(job->paint_state, patch->node[m]);
        stiffness[m] = OST_HEAT_STRENGTH / (distance * distance);
        if (job->owning_mark[patch->node[m]] >= 0)
            rows += 2 + patch->first_neighbour[m + 1] - patch->first_neighbour[m];
    }
    job->system = (ost_polyharmonic){.patch = patch, .order = 1, .stiffness = stiffness};
    OST_TRY(ost_factor_polyharmonic(&job->system, progress, job->memory, error));

    ost_entries given;
    OST_TRY(ost_reserve_entries(&given, rows * longest_target(job), job->memory));
    for (int32_t m = 0; m < patch->free_count; m++) {
        if (job->owning_mark[patch->node[m]] >= 0)
            append_owned_target(job, m, &given);
    }
    for (int32_t m = patch->free_count; m < patch->count; m++) {
        int32_t node = patch->node[m];
        if (job->pinned[node])
            append_target(job, node, node, 1, m, &given);
        else
            ost_append_row(&given, m, ost_row_of(job->current, node), 1);
        ost_append_row(&given, m, ost_row_of(job->base, node), -1);
    }
    return ost_spread(&job->system, &given, job->base->joint_count, changes, progress, job->memory);
}

/* Drops the faint and the barred weights from row `i` of `fresh`, which belongs to `node`. Never
 * leaves the row empty. */
static void tidy_row(const marks_work *job, int32_t node, const ost_node_weights *fresh, int32_t i)
{
    const ost_paint_state *state = job->paint_state;
    if (job->barring && !job->pinned[node])
        fresh->counts[i] = drop_barred(mark_of(job, node), ost_row_of(fresh, i));
    fresh->counts[i] =
        ost_thin_row(ost_row_of(fresh, i), job->pinned[node] ? 0 : 4 * OST_SPREAD_FLOOR);
    if (fresh->counts[i] > 0)
        return;
    int32_t bone = job->barring ? next_bone(job, mark_of(job, node), node) : -1;
    ost_give_wholly(fresh, i,
                    state->bones->joint[bone >= 0 ? bone : ost_owner_of(state, node)->bones[0]]);
}

/* Adds the changes to the base weights. `fresh` gets rows for the free members and then for the
 * pinned nodes, and `nodes` gets the node of each row. */
static ost_status add_changes(const marks_work *job, const ost_entries *changes, int32_t *nodes,
                              ost_node_weights *fresh)
{
    int32_t count = job->patch.free_count;
    memcpy(nodes, job->patch.node, (size_t)count * sizeof *nodes);
    for (int32_t n = 0; n < job->base->node_count; n++) {
        if (job->pinned[n])
            nodes[count++] = n;
    }
    ost_entries sums;
    OST_TRY(ost_reserve_entries(&sums, changes->count + count * longest_target(job), job->memory));
    for (int32_t e = 0; e < changes->count; e++)
        ost_append_entry(&sums, changes->rows[e], changes->columns[e], changes->values[e]);
    for (int32_t i = 0; i < count; i++) {
        if (i < job->patch.free_count)
            ost_append_row(&sums, i, ost_row_of(job->base, nodes[i]), 1);
        else
            append_target(job, nodes[i], nodes[i], 1, i, &sums);
    }
    OST_TRY(ost_gather_influences(&sums, count, job->base->joint_count, fresh, job->memory));
    for (int32_t i = 0; i < count; i++) {
        tidy_row(job, nodes[i], fresh, i);
        if (job->stroke->changed)
            job->stroke->changed[nodes[i]] = true;
    }
    return OST_OK;
}

static ost_status run_pass(marks_work *job, ost_node_weights *weights, ost_progress *progress,
                           ost_memory *memory, ost_error *error)
{
    bool any;
    OST_TRY(find_patch(job, &any));
    if (!any)
        return OST_OK;
    int32_t *nodes = OST_KEEP(job->memory, int32_t, weights->node_count);
    job->target = OST_KEEP(job->memory, ost_influence, longest_target(job));
    job->excluded = OST_KEEP(job->memory, bool, job->paint_state->bones->count);
    ost_entries changes;
    ost_node_weights fresh;
    OST_TRY(find_changes(job, &changes, progress, error));
    OST_TRY(add_changes(job, &changes, nodes, &fresh));
    return ost_replace_rows(weights, nodes, &fresh, memory);
}

ost_status ost_apply_marks(const ost_paint_state *paint_state, const ost_stroke *stroke,
                           const bool *region, ost_node_weights *weights, ost_progress *progress,
                           ost_memory *memory, ost_error *error)
{
    for (int barring = 0; barring <= 1; barring++) {
        ost_memory scratch = {0};
        marks_work job = {.paint_state = paint_state,
                          .stroke = stroke,
                          .region = region,
                          .barring = barring,
                          .base = stroke->base && !barring ? stroke->base : weights,
                          .current = weights,
                          .memory = &scratch};
        ost_status status = run_pass(&job, weights, progress, memory, error);
        ost_memory_release(&scratch);
        OST_TRY(status);
    }
    return OST_OK;
}
