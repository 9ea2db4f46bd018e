#include "weights/paint/carry.h"

#include "base/groups.h"
#include <string.h>

#include "geom/walk.h"
#include "weights/paint/attachments.h"
#include "weights/paint/marks.h"
#include "weights/spread.h"

/* A rigid shell can change its joint once a mark has this much influence on a point
 * that the shell touches. */
static const double DECISIVE = 0.5;
static const double NEGLIGIBLE = 1e-3;

typedef struct {
    ost_carry *carry;
    const ost_paint_state *state;
    const ost_anchor *anchors;
    bool *region;
    ost_node_weights *weights;
    bool *reached; /* By shell: it is in the layer, and the stroke has reached it. */
    ost_patch patch;
    /* The new rows, their count, and the node of each. */
    ost_entries rows;
    int32_t row_count, *nodes;
    ost_memory *memory;
} carry_work;

static double at_anchor(const ost_anchor *anchor, const float *values)
{
    double sum = 0;
    for (int k = 0; k < 3; k++)
        sum += (double)anchor->barycentric[k] * values[anchor->corners[k]];
    return sum;
}

static double weight_at_anchor(const ost_anchor *anchor, const ost_node_weights *weights,
                               int32_t joint)
{
    double sum = 0;
    for (int k = 0; k < 3; k++)
        sum +=
            anchor->barycentric[k] * ost_weight_in(ost_row_of(weights, anchor->corners[k]), joint);
    return sum;
}

/* Appends `factor` times the weights at the anchor, with each joint in column `first` + joint. */
static void append_anchor(const ost_anchor *anchor, const ost_node_weights *weights, double factor,
                          int32_t place, int32_t first, ost_entries *entries)
{
    for (int k = 0; k < 3 && factor != 0; k++) {
        ost_row row = ost_row_of(weights, anchor->corners[k]);
        for (int32_t i = 0; i < row.count; i++)
            ost_append_entry(entries, place, first + row.items[i].joint,
                             factor * anchor->barycentric[k] * row.items[i].value);
    }
}

/* ---- The influence of the marks ---- */

/* Sets `influence` to a cubic falloff from the `marked` nodes, which is close to the heat
 * equation's own and ends smoothly at the reach. Sets `*nearest` to a temporary, by node: its
 * nearest marked node, or -1. */
static ost_status measure_from(const ost_paint_state *state, const bool *marked, float *influence,
                               int32_t **nearest, ost_memory *scratch)
{
    double *costs = OST_TEMP(scratch, double, state->surface->node_count);
    ost_walk walk = {&state->graph, state->cost_per_length, marked, OST_MARK_REACH, costs};
    OST_TRY(ost_walk_from_seeds(&walk, nearest, scratch));
    for (int32_t n = 0; n < state->surface->node_count; n++) {
        double t = ost_min((OST_MARK_REACH - costs[n]) / (OST_MARK_REACH - OST_MARK_CLAIM / 2), 1);
        influence[n] = (*nearest)[n] < 0 ? 0 : (float)(t * t * t);
    }
    return OST_OK;
}

/* Returns the node whose bar has most influence at the anchor, or -1. */
static int32_t strongest_bar(const ost_mark_influence *influence, const ost_anchor *anchor)
{
    int32_t bar = -1;
    double most = 0;
    for (int k = 0; k < 3; k++) {
        double part = (double)anchor->barycentric[k] * influence->of_bar[anchor->corners[k]];
        if (part > most)
            most = part, bar = influence->bar[anchor->corners[k]];
    }
    return bar;
}

static void inherit_influence(const ost_mark_influence *influence, const ost_anchor *anchor,
                              int32_t node)
{
    if (anchor->coupling * at_anchor(anchor, influence->of_bar) > influence->of_bar[node])
        influence->bar[node] = strongest_bar(influence, anchor);
    float *fields[] = {influence->before, influence->after, influence->of_bar};
    for (int i = 0; i < 3; i++)
        fields[i][node] =
            (float)ost_max(fields[i][node], anchor->coupling * at_anchor(anchor, fields[i]));
}

/* Measures the influence of the marks on every node. Bars that are older than the stroke are left
 * out, since they have been carried already, unless the stroke erases. */
static ost_status measure_influence(ost_carry *carry, ost_memory *scratch)
{
    const ost_paint_state *state = carry->paint_state;
    const ost_stroke *stroke = carry->stroke;
    int32_t count = state->surface->node_count, *nearest;
    bool *older = OST_TEMP(scratch, bool, count), *all = OST_TEMP(scratch, bool, count),
         *bars = OST_TEMP(scratch, bool, count);
    ost_mark_influence *influence = &carry->influence;
    *influence = (ost_mark_influence){
        OST_KEEP(carry->memory, float, count), OST_KEEP(carry->memory, float, count),
        OST_KEEP(carry->memory, float, count), OST_KEEP(carry->memory, int32_t, count)};
    if (scratch->failed || carry->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < count; n++) {
        ost_mark_type type = ost_mark_at(stroke, n);
        bool is_new = stroke->base || stroke->seeds[n];
        all[n] = type > OST_MARK_BARS;
        older[n] = all[n] && !is_new;
        bars[n] = type == OST_MARK_BARS && is_new;
    }
    OST_TRY(measure_from(state, older, influence->before, &nearest, scratch));
    OST_TRY(measure_from(state, all, influence->after, &nearest, scratch));
    OST_TRY(measure_from(state, bars, influence->of_bar, &nearest, scratch));
    memcpy(influence->bar, nearest, (size_t)count * sizeof *nearest);
    for (int layer = 1; layer < OST_LAYER_COUNT; layer++) {
        for (int32_t n = 0; state->attachments->used[layer] && n < count; n++) {
            if (ost_layer_of(state, n) == layer)
                inherit_influence(influence, &state->attachments->anchors[n], n);
        }
    }
    return OST_OK;
}

/* Returns the mark of the bar that reaches the anchor, and sets `*strength` to its influence. */
static ost_row bar_at(const carry_work *job, const ost_anchor *anchor, double *strength)
{
    const ost_mark_influence *influence = &job->carry->influence;
    int32_t bar = strongest_bar(influence, anchor);
    *strength = anchor->coupling * at_anchor(anchor, influence->of_bar);
    return bar < 0 ? (ost_row){0} : ost_row_of(job->carry->stroke->marks, bar);
}

/* ---- Shells that bend ---- */

static bool is_rigid(const carry_work *job, int32_t node)
{
    return ost_policy_of(job->state->kinds[job->state->surface->shell[node]]).is_rigid;
}

/* Whether the stroke has reached the node's anchor. An erasing stroke also counts the nodes in its
 * own region, since it resets them. */
static bool is_reached(const carry_work *job, int32_t node)
{
    const ost_anchor *anchor = &job->anchors[node];
    bool any = false;
    for (int k = 0; k < 3 && anchor->coupling > 0 && anchor->stiffness > 0; k++)
        any |= anchor->barycentric[k] > 0 && job->region[anchor->corners[k]];
    return any || (job->carry->stroke->base && job->region[node]);
}

static ost_status find_patch(carry_work *job)
{
    const ost_surface *surface = job->state->surface;
    bool *is_free = OST_TEMP(job->memory, bool, surface->node_count), any = false;
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (job->reached[surface->shell[n]] && !is_rigid(job, n) &&
            !ost_is_fixed(job->carry->stroke, n))
            any |= is_free[n] = job->anchors[n].stiffness == 0 || is_reached(job, n);
    }
    return any ? ost_cut_patch(surface, is_free, 1, &job->patch, job->memory) : OST_OK;
}

/* The columns of the solve are the surface's change c' - c by joint, then c by joint, then f and
 * f', as carry.h names them. These two functions return the first column of c,
 * and the column of f. */
static int32_t surface_column(const carry_work *job)
{
    return job->weights->joint_count;
}

static int32_t influence_column(const carry_work *job)
{
    return 2 * job->weights->joint_count;
}

static int64_t longest_row(const carry_work *job)
{
    return (int64_t)ost_longest_row(job->carry->before) + ost_longest_row(job->carry->after);
}

static ost_status list_given(const carry_work *job, ost_entries *given)
{
    const ost_carry *carry = job->carry;
    OST_TRY(ost_reserve_entries(given, job->patch.count * (6 * longest_row(job) + 2), job->memory));
    for (int32_t m = 0; m < job->patch.count; m++) {
        const ost_anchor *anchor = &job->anchors[job->patch.node[m]];
        if (m < job->patch.free_count && anchor->stiffness == 0)
            continue;
        double coupling = ost_is_fixed(carry->stroke, job->patch.node[m]) ? 0 : anchor->coupling;
        append_anchor(anchor, carry->after, coupling, m, 0, given);
        append_anchor(anchor, carry->before, -coupling, m, 0, given);
        append_anchor(anchor, carry->before, 1, m, surface_column(job), given);
        ost_append_entry(given, m, influence_column(job),
                         coupling * at_anchor(anchor, carry->influence.before));
        ost_append_entry(given, m, influence_column(job) + 1,
                         coupling * at_anchor(anchor, carry->influence.after));
    }
    return OST_OK;
}

/* Smooths the values at the anchors over the patch. `smoothed` gets a row for each free member. An
 * erasing stroke needs rows for the fixed members too,
 * which get the values at their own anchors. */
static ost_status smooth_over_gap(const carry_work *job, ost_node_weights *smoothed,
                                  ost_progress *progress, ost_error *error)
{
    const ost_patch *patch = &job->patch;
    double *stiffness = OST_KEEP(job->memory, double, patch->free_count);
    ost_entries given, solution, all;
    OST_TRY(list_given(job, &given));
    for (int32_t m = 0; m < patch->free_count; m++)
        stiffness[m] = job->anchors[patch->node[m]].stiffness;
    ost_polyharmonic system = {.patch = patch, .order = 1, .stiffness = stiffness};
    int32_t columns = influence_column(job) + 2;
    OST_TRY(ost_factor_polyharmonic(&system, progress, job->memory, error));
    OST_TRY(ost_spread(&system, &given, columns, &solution, progress, job->memory));
    if (!job->carry->stroke->base)
        return ost_gather_influences(&solution, patch->free_count, columns, smoothed, job->memory);

    OST_TRY(ost_reserve_entries(&all, (int64_t)solution.count + given.count, job->memory));
    for (int32_t e = 0; e < solution.count; e++)
        ost_append_entry(&all, solution.rows[e], solution.columns[e], solution.values[e]);
    for (int32_t e = 0; e < given.count; e++) {
        if (given.rows[e] >= patch->free_count)
            ost_append_entry(&all, given.rows[e], given.columns[e], given.values[e]);
    }
    return ost_gather_influences(&all, patch->count, columns, smoothed, job->memory);
}

/* Appends the node's new row, unless that would hardly differ from its current row. */
static void append_carried(carry_work *job, int32_t node, ost_row smoothed)
{
    const ost_anchor *anchor = &job->anchors[node];
    ost_row own = ost_row_of(job->weights, node);
    int32_t first = job->rows.count, place = job->row_count, surface = surface_column(job);
    double before = ost_weight_in(smoothed, influence_column(job)),
           after = ost_weight_in(smoothed, influence_column(job) + 1);
    double kept = ost_clamp((1 - after) / ost_max(1 - before, NEGLIGIBLE), 0, 1), change = 1 - kept;
    ost_append_row(&job->rows, place, own, kept);
    for (int32_t i = 0; i < smoothed.count; i++) {
        ost_influence item = smoothed.items[i];
        if (item.joint < surface) {
            ost_append_entry(&job->rows, place, item.joint, item.value);
            change += fabsf(item.value);
        } else if (item.joint < influence_column(job)) {
            ost_append_entry(&job->rows, place, item.joint - surface, (1 - kept) * item.value);
        }
    }

    double strength, freed = 0;
    ost_row bar = bar_at(job, anchor, &strength);
    for (int32_t i = 0; i < bar.count; i++) {
        int32_t joint = bar.items[i].joint;
        double weight = kept * ost_weight_in(own, joint) + ost_weight_in(smoothed, joint) +
                        (1 - kept) * ost_weight_in(smoothed, surface + joint);
        double excess = ost_max(weight - weight_at_anchor(anchor, job->carry->after, joint), 0);
        ost_append_entry(&job->rows, place, joint, -strength * excess);
        freed += strength * excess;
    }
    append_anchor(anchor, job->carry->after, freed, place, 0, &job->rows);

    if (change + freed > NEGLIGIBLE)
        job->nodes[job->row_count++] = node;
    else
        job->rows.count = first;
}

/* ---- Rigid shells ---- */

/* Adds `factor` times the new weights at the anchor to `votes`, which is by joint. Returns the
 * joint with the most votes, given that `leader` had the most before. */
static int32_t add_votes(const carry_work *job, const ost_anchor *anchor, double factor,
                         double *votes, int32_t leader)
{
    for (int k = 0; k < 3; k++) {
        ost_row row = ost_row_of(job->carry->after, anchor->corners[k]);
        for (int32_t i = 0; i < row.count; i++) {
            int32_t joint = row.items[i].joint;
            votes[joint] += factor * anchor->barycentric[k] * row.items[i].value;
            leader = leader < 0 || votes[joint] > votes[leader] ? joint : leader;
        }
    }
    return leader;
}

/* Chooses a rigid shell's new joint: the one with most weight on the surface that the shell
 * touches, if the marks there ask for that joint or bar the shell's own. Otherwise returns -1, so a
 * dab at the edge of a helmet does not move the helmet.
 *   votes   work space, for twice the number of joints */
static int32_t choose_joint(const carry_work *job, const int32_t *nodes, int32_t count,
                            double *votes)
{
    int32_t joint_count = job->weights->joint_count, of_surface = -1, of_marks = -1;
    double strongest = 0, barred = 0;
    memset(votes, 0, 2 * (size_t)joint_count * sizeof *votes);
    for (int32_t i = 0; i < count; i++) {
        const ost_anchor *anchor = &job->anchors[nodes[i]];
        if (ost_is_fixed(job->carry->stroke, nodes[i]) ||
            ost_mark_at(job->carry->stroke, nodes[i]) > OST_MARK_BARS)
            return -1;
        if (anchor->stiffness == 0 || anchor->coupling == 0)
            continue;
        double influence = at_anchor(anchor, job->carry->influence.after), strength;
        of_surface = add_votes(job, anchor, 1, votes, of_surface);
        of_marks = add_votes(job, anchor, influence, votes + joint_count, of_marks);
        strongest = ost_max(strongest, influence);
        ost_row bar = bar_at(job, anchor, &strength), own = ost_row_of(job->weights, nodes[i]);
        if (own.count > 0 && ost_names_joint(bar, own.items[0].joint))
            barred = ost_max(barred, strength);
    }
    return (strongest >= DECISIVE && of_marks == of_surface) || barred >= DECISIVE ? of_surface
                                                                                   : -1;
}

static ost_status carry_to_rigid(carry_work *job)
{
    const ost_surface *surface = job->state->surface;
    double *votes = OST_TEMP(job->memory, double, 2 * (int64_t)job->weights->joint_count);
    ost_groups shells;
    OST_TRY(ost_group_by_key(surface->shell, NULL, surface->node_count, surface->shell_count,
                             &shells, job->memory));
    for (int32_t s = 0; s < surface->shell_count; s++) {
        if (!job->reached[s] || !ost_policy_of(job->state->kinds[s]).is_rigid)
            continue;
        const int32_t *nodes = shells.items + shells.starts[s];
        int32_t count = shells.starts[s + 1] - shells.starts[s],
                joint = choose_joint(job, nodes, count, votes);
        for (int32_t i = 0; i < count; i++) {
            job->region[nodes[i]] |= joint >= 0 || job->carry->stroke->base;
            if (joint < 0)
                continue;
            ost_append_entry(&job->rows, job->row_count, joint, 1);
            job->nodes[job->row_count++] = nodes[i];
        }
    }
    return OST_OK;
}

/* ---- A layer ---- */

static ost_status store_rows(const carry_work *job, ost_memory *memory)
{
    ost_node_weights fresh;
    OST_TRY(ost_gather_influences(&job->rows, job->row_count, job->weights->joint_count, &fresh,
                                  job->memory));
    const ost_stroke *stroke = job->carry->stroke;
    for (int32_t i = 0; i < job->row_count; i++) {
        int32_t node = job->nodes[i];
        fresh.counts[i] = ost_thin_row(ost_row_of(&fresh, i), 4 * OST_SPREAD_FLOOR);
        if (fresh.counts[i] == 0)
            ost_give_wholly(&fresh, i,
                            job->state->bones->joint[ost_owner_of(job->state, node)->bones[0]]);
        if (stroke->changed && !stroke->base)
            stroke->changed[node] = true;
    }
    return ost_replace_rows(job->weights, job->nodes, &fresh, memory);
}

static ost_status carry_to_layer(carry_work *job, int layer, ost_progress *progress,
                                 ost_memory *memory, ost_error *error)
{
    const ost_surface *surface = job->state->surface;
    job->reached = OST_KEEP(job->memory, bool, surface->shell_count);
    job->nodes = OST_KEEP(job->memory, int32_t, surface->node_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    bool any = false;
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (ost_layer_of(job->state, n) == layer && is_reached(job, n))
            any = job->reached[surface->shell[n]] = true;
    }
    if (!any)
        return OST_OK;
    if (!job->carry->influence.after)
        OST_TRY(measure_influence(job->carry, job->memory));

    ost_node_weights smoothed = {0};
    OST_TRY(find_patch(job));
    if (job->patch.free_count > 0)
        OST_TRY(smooth_over_gap(job, &smoothed, progress, error));
    int64_t each = 3 * longest_row(job) + ost_longest_row(job->carry->stroke->marks);
    OST_TRY(ost_reserve_entries(&job->rows,
                                ost_count_influences(&smoothed) + smoothed.node_count * each +
                                    surface->node_count,
                                job->memory));
    for (int32_t m = 0; m < smoothed.node_count; m++) {
        append_carried(job, job->patch.node[m], ost_row_of(&smoothed, m));
        job->region[job->patch.node[m]] |= m < job->patch.free_count;
    }
    OST_TRY(carry_to_rigid(job));
    return job->row_count > 0 ? store_rows(job, memory) : OST_OK;
}

ost_status ost_carry_to_layer(ost_carry *carry, int layer, bool *region, ost_node_weights *weights,
                              ost_progress *progress, ost_memory *memory, ost_error *error)
{
    ost_memory scratch = {0};
    carry_work job = {.carry = carry,
                      .state = carry->paint_state,
                      .anchors = carry->paint_state->attachments->anchors,
                      .weights = weights,
                      .memory = &scratch};
    job.region = region;
    ost_status status = carry_to_layer(&job, layer, progress, memory, error);
    ost_memory_release(&scratch);
    return status;
}
