/* Limits the influences on each vertex. Keeping the heaviest leaves a step wherever two joints swap
 * places, so this makes the *change* smooth instead (after Landreneau and Schaefer 2010). In each
 * Jacobi sweep, a node takes on the mean change of its neighbours, and is cut to the limit again,
 * so a joint fades before it is dropped. A neighbour counts for more where the step to it is steep,
 * which brings the worst step down. */
#include "geom/patch.h"
#include "weights/edit/edit.h"
#include "weights/sides.h"

enum { RINGS = 4, SWEEPS = 60 };
/* The stiffness of a node's spring towards no change. Each neighbour's is 1. */
static const double REST_STIFFNESS = 0.1;
/* The fraction of a step that a sweep takes. All nodes move at once,
 * so a whole step would oscillate. */
static const double DAMPING = 0.4;
/* The difference in change at which a neighbour counts double. */
static const double STEEP = 0.05;
static const double BIAS = 0.8;
static const double EQUAL_WEIGHT = 1e-6, SYMMETRIC = 1e-4;

typedef struct {
    ost_edited_surface edited;
    int32_t *limits; /* By node: the limit on its influences, less its locked joints. */
    ost_sides sides;
    ost_patch patch;
    /* These three have the layout of the original rows, joint for joint. */
    ost_node_weights now, next, compliance;
    ost_influence *workspace;
    double bias;
} limit_work;

static void relax(const limit_work *job, int32_t m)
{
    const ost_patch *patch = &job->patch;
    int32_t node = patch->node[m], first = patch->first_neighbour[m],
            end = patch->first_neighbour[m + 1];
    ost_row start = ost_row_of(&job->edited.rows, node), now = ost_row_of(&job->now, node);
    for (int32_t i = 0; i < start.count; i++) {
        double change = 0, stiffness = REST_STIFFNESS;
        for (int32_t k = first; k < end; k++) {
            int32_t other = patch->node[patch->neighbours[k]], joint = start.items[i].joint;
            double theirs = ost_weight_in(ost_row_of(&job->now, other), joint) -
                            ost_weight_in(ost_row_of(&job->edited.rows, other), joint);
            double step = (theirs - (now.items[i].value - start.items[i].value)) / STEEP;
            change += (1 + step * step) * theirs, stiffness += 1 + step * step;
        }
        double target = start.items[i].value + change / stiffness;
        ost_row_of(&job->compliance, node).items[i].value = (float)(1 / stiffness);
        ost_row_of(&job->next, node).items[i].value =
            (float)(now.items[i].value + DAMPING * (target - now.items[i].value));
    }
}

/* Returns the value in a slot of the node's row, averaged with the mirrored joint's value on
 * `partner` if there is a partner. */
static double symmetric_value(const limit_work *job, const ost_node_weights *rows, int32_t node,
                              int32_t partner, int32_t slot)
{
    ost_influence own = ost_row_of(rows, node).items[slot];
    if (partner < 0)
        return own.value;
    return (own.value + ost_weight_in(ost_row_of(rows, partner), job->sides.joints[own.joint])) / 2;
}

/* Keeps the first `kept` of the sorted slots in `workspace`, and shares the dropped weight among
 * them in proportion to their compliance. */
static void redistribute(const limit_work *job, int32_t node, int32_t partner, int32_t kept)
{
    ost_row now = ost_row_of(&job->now, node);
    double dropped = ost_row_sum(ost_row_of(&job->edited.rows, node)), compliance = 0;
    for (int32_t i = 0; i < kept; i++) {
        dropped -= job->workspace[i].value =
            (float)symmetric_value(job, &job->next, node, partner, job->workspace[i].joint);
        compliance +=
            symmetric_value(job, &job->compliance, node, partner, job->workspace[i].joint);
    }
    for (int32_t i = 0; i < kept; i++) {
        int32_t slot = job->workspace[i].joint;
        double share = symmetric_value(job, &job->compliance, node, partner, slot) / compliance;
        now.items[slot].value = (float)ost_max(job->workspace[i].value + share * dropped, 0);
    }
}

/* Returns a factor that favours some joints in the early sweeps. Where many joints are equal at one
 * point, each of a node's joints is dropped by some neighbour, and none can fade. The bias splits
 * that point into several milder ones. */
static double bias_of(const limit_work *job, int32_t joint)
{
    if (job->sides.joints && job->sides.joints[joint] < joint)
        joint = job->sides.joints[joint];
    return 1 + job->bias * (fmod(joint * 0.6180339887, 1) - 0.5);
}

/* Projects the node's target onto the nearest row within the limit that has the same sum. Joints
 * that are equal in the last place are both dropped. */
static void project(const limit_work *job, int32_t node)
{
    ost_row target = ost_row_of(&job->next, node), now = ost_row_of(&job->now, node);
    int32_t partner = job->sides.joints ? job->sides.nodes[node] : -1, kept = job->limits[node];
    for (int32_t i = 0; i < target.count; i++) {
        double value = symmetric_value(job, &job->next, node, partner, i);
        /* Scaled by its compliance, a weight ranks by the cost of dropping it. */
        value /= sqrt(sqrt(symmetric_value(job, &job->compliance, node, partner, i)));
        job->workspace[i] =
            (ost_influence){i, (float)(value * bias_of(job, target.items[i].joint))};
        now.items[i].value = 0;
    }
    ost_sort_influences(job->workspace, target.count);
    if (kept < target.count &&
        job->workspace[0].value > job->workspace[kept].value + EQUAL_WEIGHT) {
        for (double last = job->workspace[kept].value + EQUAL_WEIGHT;
             job->workspace[kept - 1].value <= last;)
            kept--;
    }
    redistribute(job, node, partner, kept < target.count ? kept : target.count);
}

static ost_status find_limits(const ost_edit *edit, limit_work *job, ost_memory *memory)
{
    const ost_weights *table = &edit->weights;
    const ost_surface *surface = &job->edited.surface;
    bool *over = OST_TEMP(memory, bool, surface->node_count);
    job->limits = OST_KEEP(memory, int32_t, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < table->vertex_count; v++) {
        int32_t limit = edit->limit, node = surface->node[v];
        for (int64_t i = (int64_t)v * table->width; i < (int64_t)(v + 1) * table->width; i++)
            limit -= table->values[i] > 0 && edit->locked[table->joints[i]] && limit > 1;
        if (node >= 0)
            job->limits[node] = limit,
            over[node] = job->edited.chosen[node] && job->edited.rows.counts[node] > limit;
    }
    OST_TRY(ost_cut_patch(surface, over, RINGS, &job->patch, memory));
    for (int32_t n = 0; n < surface->node_count; n++)
        job->edited.chosen[n] &= ost_member_of(&job->patch, n) >= 0;
    return OST_OK;
}

/* Unpairs the nodes whose rows are not mirror images, so that symmetry is kept only where the
 * weights had it. */
static void keep_symmetric_pairs(const limit_work *job)
{
    for (int32_t n = 0; job->sides.joints && n < job->edited.surface.node_count; n++) {
        int32_t partner = job->sides.nodes[n];
        if (partner >= 0 &&
            (ost_asymmetry(&job->sides, &job->edited.rows, n) > SYMMETRIC ||
             ost_one_sided_weight(&job->sides, ost_row_of(&job->edited.rows, n)) > 0))
            job->sides.nodes[n] = job->sides.nodes[partner] = -1;
    }
}

static void sweep(const limit_work *job)
{
    const ost_patch *patch = &job->patch;
    for (int32_t m = 0; m < patch->count; m++) {
        if (job->edited.chosen[patch->node[m]])
            relax(job, m);
    }
    for (int32_t m = 0; m < patch->count; m++) {
        int32_t node = patch->node[m], partner = job->sides.joints ? job->sides.nodes[node] : -1;
        bool alone = partner >= 0 && !job->edited.chosen[partner] && m >= patch->free_count;
        if (job->edited.chosen[node] && !alone)
            project(job, node);
    }
}

ost_status ost_limit_weights(const ost_edit *edit, const ost_mesh *mesh,
                             const ost_skeleton *skeleton, ost_memory *memory, ost_error *error)
{
    limit_work job = {0};
    OST_TRY(ost_begin_edit(edit, mesh, edit->locked, &job.edited, memory, error));
    OST_TRY(ost_find_sides(&job.edited.surface, skeleton, &job.sides, memory, error));
    OST_TRY(find_limits(edit, &job, memory));
    job.workspace =
        OST_KEEP(memory, ost_influence,
                 (int64_t)ost_longest_row(&job.edited.rows) + 2 * (int64_t)edit->weights.width);
    OST_TRY(ost_copy_rows(&job.edited.rows, &job.now, memory));
    OST_TRY(ost_copy_rows(&job.edited.rows, &job.next, memory));
    OST_TRY(ost_copy_rows(&job.edited.rows, &job.compliance, memory));
    keep_symmetric_pairs(&job);
    for (int i = 1; i <= SWEEPS; i++) {
        job.bias = edit->limit > 2 ? BIAS * ost_max(1 - 1.5 * i / (double)SWEEPS, 0) : 0;
        sweep(&job);
    }
    OST_TRY(ost_store_edit(edit, &job.edited.surface, &job.now, job.edited.chosen, memory));

    const ost_weights *table = &edit->weights;
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        if (job.edited.surface.node[v] >= 0 || !edit->chosen[v])
            continue;
        for (int32_t i = 0; i < table->width; i++)
            job.workspace[i] = (ost_influence){table->joints[(int64_t)v * table->width + i],
                                               table->values[(int64_t)v * table->width + i]};
        ost_store_around_locks(edit, v, (ost_row){job.workspace, table->width},
                               job.workspace + table->width);
    }
    return OST_OK;
}
