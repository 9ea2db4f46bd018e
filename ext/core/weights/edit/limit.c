/* Limits the influences on each vertex. Keeping the heaviest leaves a step wherever two joints swap
 * places, so this makes the *change* smooth instead (after Landreneau and Schaefer 2010). In each
 * Jacobi sweep, a node takes on the mean change of its neighbours, and is cut to the limit again,
 * so a joint fades before it is dropped. A neighbour counts for more where the step to it is steep,
 * which brings the worst step down. */
#include "base/pool.h"
#include "geom/patch.h"
#include "weights/edit/edit.h"
#include "weights/sides.h"

enum { RINGS = 4, SWEEPS = 60, GRAIN = 1024, MAX_WORKERS = 16 };
/* The stiffness of a node's spring towards no change. Each neighbour's is 1. */
static const double REST_STIFFNESS = 0.1;
/* The fraction of a step that a sweep takes. All nodes move at once,
 * so a whole step would oscillate. */
static const double DAMPING = 0.4;
/* The difference in change at which a neighbour counts double. */
static const double STEEP = 0.05;
/* The bias between joints at the start. It fades to 0 over the first two thirds of the sweeps. */
static const double BIAS = 0.8;
static const double EQUAL_WEIGHT = 1e-6, SYMMETRIC = 1e-4;

/* The state of one influence of the original rows. */
typedef struct {
    float next, compliance;
    int32_t image; /* The mirrored joint's influence on the node's mirror image, or `absent`. */
} influence_state;

typedef struct {
    ost_edited_surface edited;
    int32_t *limits; /* By node: the limit on its influences, less its locked joints. */
    ost_sides sides;
    ost_patch patch;
    ost_node_weights now; /* It has the layout of the original rows, joint for joint. */

    /* These two are by influence of the original rows. One more, `absent`, stays zero. */
    influence_state *states;
    float *changes;
    int32_t absent;

    /* The members that can change. For each influence of member moving[i], and each neighbour,
     * `links` has the same joint's influence there, or `absent`, from first_link[i] on. */
    int32_t *moving, moving_count, *links;
    int64_t *first_link;

    double *leanings, bias;   /* A joint's rank is scaled by 1 + bias * leanings[joint]. */
    ost_influence *workspace; /* `room` for each worker. */
    int64_t room;
} limit_work;

static int32_t partner_of(const limit_work *job, int32_t node)
{
    return job->sides.joints ? job->sides.nodes[node] : -1;
}

static void relax(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const limit_work *job = context;
    const ost_node_weights *rows = &job->edited.rows;
    for (int64_t index = begin; index < end; index++) {
        int32_t m = job->moving[index], node = job->patch.node[m];
        int32_t valence = job->patch.first_neighbour[m + 1] - job->patch.first_neighbour[m];
        const int32_t *link = job->links + job->first_link[index];
        for (int32_t i = rows->starts[node]; i < rows->starts[node] + rows->counts[node]; i++) {
            double own = job->changes[i], change = 0, stiffness = REST_STIFFNESS;
            for (int32_t k = 0; k < valence; k++) {
                double theirs = job->changes[*link++], step = (theirs - own) * (1 / STEEP);
                change += (1 + step * step) * theirs, stiffness += 1 + step * step;
            }
            double compliance = 1 / stiffness;
            job->states[i].compliance = (float)compliance;
            job->states[i].next =
                (float)(job->now.items[i].value + DAMPING * (change * compliance - own));
        }
    }
}

/* Returns an influence's state, averaged with its mirror image's if its node is `paired`. */
static influence_state symmetric_state(const limit_work *job, int32_t influence, bool paired)
{
    influence_state own = job->states[influence];
    if (paired) {
        own.next = (own.next + job->states[own.image].next) / 2;
        own.compliance = (own.compliance + job->states[own.image].compliance) / 2;
    }
    return own;
}

/* Lists in `ranked` the influences that the node keeps, by their index, and returns their count.
 * Joints that are equal in the last place are both dropped. */
static int32_t choose_kept(const limit_work *job, int32_t node, bool paired, ost_influence *ranked)
{
    const ost_node_weights *rows = &job->edited.rows;
    int32_t first = rows->starts[node], count = rows->counts[node], kept = job->limits[node];
    for (int32_t i = 0; i < count; i++)
        ranked[i].joint = first + i;
    if (count <= kept)
        return count;
    for (int32_t i = 0; i < count; i++) {
        influence_state state = symmetric_state(job, first + i, paired);
        double bias = 1 + job->bias * job->leanings[rows->items[first + i].joint];
        /* Scaled by its compliance, a weight ranks by the cost of dropping it. */
        ranked[i].value = (float)(state.next / sqrtf(sqrtf(state.compliance)) * bias);
    }
    ost_sort_influences(ranked, count);
    double last = ranked[kept].value + EQUAL_WEIGHT;
    while (ranked[0].value > last && ranked[kept - 1].value <= last)
        kept--;
    return kept;
}

/* Projects the node's target onto the nearest row within the limit that has the same sum: the
 * dropped weight is shared among the kept joints, in proportion to their compliance. */
static void project_node(const limit_work *job, int32_t node, ost_influence *ranked)
{
    const ost_node_weights *rows = &job->edited.rows;
    bool paired = partner_of(job, node) >= 0;
    int32_t kept = choose_kept(job, node, paired, ranked);
    double dropped = 0, compliance = 0;
    for (int32_t i = rows->starts[node]; i < rows->starts[node] + rows->counts[node]; i++) {
        dropped += rows->items[i].value;
        job->now.items[i].value = 0, job->changes[i] = -rows->items[i].value;
    }
    for (int32_t k = 0; k < kept; k++) {
        influence_state state = symmetric_state(job, ranked[k].joint, paired);
        dropped -= state.next, compliance += state.compliance;
    }
    double force = dropped / compliance;
    for (int32_t k = 0; k < kept; k++) {
        int32_t i = ranked[k].joint;
        influence_state state = symmetric_state(job, i, paired);
        job->now.items[i].value = (float)ost_max(state.next + state.compliance * force, 0);
        job->changes[i] += job->now.items[i].value;
    }
}

static void project(void *context, int64_t begin, int64_t end, int worker)
{
    const limit_work *job = context;
    for (int64_t index = begin; index < end; index++) {
        int32_t m = job->moving[index], node = job->patch.node[m], partner = partner_of(job, node);
        bool alone = partner >= 0 && !job->edited.chosen[partner] && m >= job->patch.free_count;
        if (!alone)
            project_node(job, node, job->workspace + worker * job->room);
    }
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

static int32_t find_influence(const limit_work *job, int32_t node, int32_t joint)
{
    ost_row row = ost_row_of(&job->edited.rows, node);
    for (int32_t i = 0; i < row.count; i++) {
        if (row.items[i].joint == joint)
            return job->edited.rows.starts[node] + i;
    }
    return job->absent;
}

/* Lists the members that can change. One with a single joint cannot, unless it has a partner with
 * more. */
static ost_status find_moving(limit_work *job, ost_memory *memory)
{
    const ost_patch *patch = &job->patch;
    const int32_t *counts = job->edited.rows.counts;
    job->moving = OST_KEEP(memory, int32_t, patch->count);
    job->first_link = OST_KEEP(memory, int64_t, patch->count + 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < patch->count; m++) {
        int32_t node = patch->node[m], partner = partner_of(job, node), at = job->moving_count;
        if (!job->edited.chosen[node] ||
            (counts[node] <= 1 && (partner < 0 || counts[partner] <= 1)))
            continue;
        int64_t valence = patch->first_neighbour[m + 1] - patch->first_neighbour[m];
        job->first_link[at + 1] = job->first_link[at] + valence * counts[node];
        job->moving[job->moving_count++] = m;
    }
    return OST_OK;
}

/* Looks up once each influence that the sweeps will read. */
static ost_status link_influences(limit_work *job, ost_memory *memory)
{
    const ost_patch *patch = &job->patch;
    const ost_node_weights *rows = &job->edited.rows;
    int32_t last = rows->node_count - 1;
    job->absent = last < 0 ? 0 : rows->starts[last] + rows->counts[last];
    job->states = OST_KEEP(memory, influence_state, (int64_t)job->absent + 1);
    job->changes = OST_KEEP(memory, float, (int64_t)job->absent + 1);
    int32_t *link = job->links = OST_KEEP(memory, int32_t, job->first_link[job->moving_count]);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < job->absent; i++)
        job->states[i].next = job->states[i].compliance = rows->items[i].value;
    for (int32_t index = 0; index < job->moving_count; index++) {
        int32_t m = job->moving[index], node = patch->node[m], partner = partner_of(job, node);
        for (int32_t i = rows->starts[node]; i < rows->starts[node] + rows->counts[node]; i++) {
            int32_t joint = rows->items[i].joint;
            for (int32_t k = patch->first_neighbour[m]; k < patch->first_neighbour[m + 1]; k++)
                *link++ = find_influence(job, patch->node[patch->neighbours[k]], joint);
            if (partner >= 0)
                job->states[i].image = find_influence(job, partner, job->sides.joints[joint]);
        }
    }
    return OST_OK;
}

/* Chooses which joints the early sweeps favour. Where many joints are equal at one
 * point, each of a node's joints is dropped by some neighbour, and none can fade. The bias splits
 * that point into several milder ones. */
static ost_status find_leanings(limit_work *job, int32_t joint_count, ost_memory *memory)
{
    job->leanings = OST_KEEP(memory, double, joint_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t joint = 0; joint < joint_count; joint++) {
        int32_t image = job->sides.joints ? job->sides.joints[joint] : joint;
        job->leanings[joint] = fmod((image < joint ? image : joint) * 0.6180339887, 1) - 0.5;
    }
    return OST_OK;
}

static ost_status sweep(limit_work *job, int32_t limit, ost_progress *progress)
{
    for (int i = 1; i <= SWEEPS; i++) {
        job->bias = limit > 2 ? BIAS * ost_max(1 - 1.5 * i / (double)SWEEPS, 0) : 0;
        ost_loop relaxing = {.body = relax,
                             .context = job,
                             .count = job->moving_count,
                             .grain = GRAIN,
                             .worker_limit = MAX_WORKERS};
        ost_loop projecting = relaxing;
        projecting.body = project;
        ost_loop_run(&relaxing);
        ost_loop_run(&projecting);
        OST_TRY(ost_progress_update(progress, i / (double)SWEEPS));
    }
    return OST_OK;
}

ost_status ost_limit_weights(const ost_edit *edit, const ost_mesh *mesh,
                             const ost_skeleton *skeleton, ost_progress *progress,
                             ost_memory *memory, ost_error *error)
{
    limit_work job = {0};
    int32_t *order;
    OST_TRY(ost_progress_stage(progress, 0.3));
    OST_TRY(ost_check_skeleton(skeleton, &order, memory, error));
    OST_TRY(ost_begin_edit(edit, mesh, edit->locked, &job.edited, memory, error));
    OST_TRY(find_limits(edit, &job, memory));
    OST_TRY(ost_progress_update(progress, 0.5));
    if (job.patch.count > 0)
        OST_TRY(ost_find_sides(&job.edited.surface, skeleton, &job.sides, memory, error));
    /* The padding keeps the workers off each other's cache lines. */
    job.room = (int64_t)ost_longest_row(&job.edited.rows) + 2 * (int64_t)edit->weights.width + 16;
    job.workspace = OST_KEEP(memory, ost_influence, job.room * MAX_WORKERS);
    OST_TRY(ost_copy_rows(&job.edited.rows, &job.now, memory));
    keep_symmetric_pairs(&job);
    OST_TRY(find_moving(&job, memory));
    OST_TRY(link_influences(&job, memory));
    OST_TRY(find_leanings(&job, skeleton->count, memory));
    OST_TRY(ost_progress_stage(progress, 1));
    OST_TRY(sweep(&job, edit->limit, progress));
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
    return ost_progress_stage(progress, 1);
}
