#include "weights/auto/sample.h"

#include "base/groups.h"
#include "base/pool.h"

enum {
    TAKEN_WHOLE = 400, /* On a surface with no more nodes than this, each node is a sample. */
    /* A larger surface gets this many samples times the square root of its node count. */
    SAMPLES_PER_ROOT = 14,
    USUAL_MOST = 2500,
    /* Small shells get samples on top of the usual number, up to this many in all. */
    MOST_SAMPLES = 4096,
    FEW_SHELLS = 256,
    MOST_LINKS = 16,
};

/* The density of samples is a mixture of three measures. The count of nodes follows the modeller's
 * detail, and the solid angle gives a finger's bone as many samples as a thigh's.
 * The rest goes by area. */
static const double BY_COUNT = 0.4, BY_SOLID_ANGLE = 0.35;

/* The patches that samples cover lie at random and overlap,
 * so each must cover this many cells' worth. */
static const double OVERLAP = 2.3;

/* On a surface with few shells, one sample covers at most this fraction of a shell, since one
 * corner says little about a tooth. */
static const double SHARE_OF_SHELL = 0.47;

typedef struct {
    const ost_proposal *proposal;
    ost_sample *sample;
    ost_groups neighbours; /* By node: the nodes that share an edge with it. */
    double *measures, *shell_measures, quota;
    /* `visited_by` is by node: the latest sample that covered it, plus one. */
    int32_t *queue, *visited_by;
} sample_work;

static void measure_nodes(const sample_work *job)
{
    const ost_proposal *proposal = job->proposal;
    int32_t count = proposal->surface->node_count;
    double angles = 1e-300;
    for (int32_t n = 0; n < count; n++) {
        double distance = ost_max(proposal->owners[n].distance, 0.004);
        angles += job->measures[n] = proposal->areas[n] / (distance * distance);
    }
    for (int32_t n = 0; n < count; n++) {
        job->measures[n] = BY_COUNT / count + BY_SOLID_ANGLE * job->measures[n] / angles +
                           (1 - BY_COUNT - BY_SOLID_ANGLE) * proposal->areas[n];
        job->shell_measures[proposal->surface->shell[n]] += job->measures[n];
    }
}

/* Makes the node a sample, and covers the rings
 * of nodes around it until their measure reaches the quota. */
static void add_sample(const sample_work *job, int32_t node)
{
    int32_t mark = job->sample->count + 1, length = 1;
    job->sample->nodes[job->sample->count++] = job->queue[0] = node;
    job->visited_by[node] = mark;
    const ost_surface *surface = job->proposal->surface;
    double covered = job->measures[node], quota = job->quota;
    if (surface->shell_count <= FEW_SHELLS)
        quota = ost_min(quota, SHARE_OF_SHELL * job->shell_measures[surface->shell[node]]);
    for (int32_t at = 0; at < length && covered < quota; at++) {
        const int32_t *starts = job->neighbours.starts + job->queue[at];
        for (int32_t i = starts[0]; i < starts[1] && covered < quota; i++) {
            int32_t next = job->neighbours.items[i];
            if (job->visited_by[next] == mark)
                continue;
            covered += job->measures[next];
            if (covered < quota)
                job->visited_by[job->queue[length++] = next] = mark;
        }
    }
}

/* Returns a step near the golden section of `count` and coprime to it, which visits every node in a
 * well-spread order. */
static int64_t scattering_step(int64_t count)
{
    for (int64_t step = (int64_t)(0.6180339887 * (double)count) + 1;; step++) {
        int64_t a = step, b = count;
        while (b > 0) {
            int64_t rest = a % b;
            a = b, b = rest;
        }
        if (a == 1)
            return step;
    }
}

/* Chooses samples on large shells first, so that a crowd
 * of small shells cannot use up their samples. */
static void choose_samples(const sample_work *job)
{
    const ost_surface *surface = job->proposal->surface;
    int64_t count = surface->node_count, step = scattering_step(count) % count;
    for (int small = 0; small <= (surface->shell_count > 1); small++) {
        int32_t most = small ? MOST_SAMPLES : MOST_SAMPLES - MOST_SAMPLES / 4;
        for (int64_t i = 0, n = 0; i < count && job->sample->count < most; i++) {
            if (!job->visited_by[n] &&
                (small || job->shell_measures[surface->shell[n]] >= job->quota))
                add_sample(job, (int32_t)n);
            n += step - (n + step >= count ? count : 0);
        }
    }
}

/* Assigns each node to a sample's cell, by a breadth-first search from all samples at once. Within
 * one ring of nodes, the shorter path wins. */
static ost_status grow_cells(const sample_work *job, ost_memory *memory)
{
    const ost_surface *surface = job->proposal->surface;
    int32_t *cells = job->sample->cells, *rings = job->visited_by, length = job->sample->count;
    double *paths = OST_TEMP(memory, double, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++)
        cells[n] = rings[n] = -1;
    for (int32_t s = 0; s < length; s++)
        cells[job->queue[s] = job->sample->nodes[s]] = s, rings[job->queue[s]] = 0;
    for (int32_t at = 0; at < length; at++) {
        int32_t from = job->queue[at];
        for (int32_t i = job->neighbours.starts[from]; i < job->neighbours.starts[from + 1]; i++) {
            int32_t to = job->neighbours.items[i];
            if (rings[to] >= 0 && rings[to] <= rings[from])
                continue;
            double path = paths[from] + ost_distance(surface->points[from], surface->points[to]);
            if (rings[to] < 0)
                job->queue[length++] = to;
            /* The margin keeps rounding from choosing between paths of equal length. */
            else if (path > 0.99 * paths[to])
                continue;
            cells[to] = cells[from], rings[to] = rings[from] + 1, paths[to] = path;
        }
    }
    return OST_OK;
}

typedef struct {
    const sample_work *job;
    int32_t *cells; /* By shell that has no sample: the sample nearest to it. */
    const bool *sampled;
} unsampled_work;

static void find_nearest_samples(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const unsampled_work *task = context;
    const ost_proposal *proposal = task->job->proposal;
    for (int64_t shell = begin; shell < end; shell++) {
        double least = INFINITY;
        for (int32_t s = 0; !task->sampled[shell] && s < task->job->sample->count; s++) {
            ost_vec3 gap = ost_sub(proposal->surface->points[task->job->sample->nodes[s]],
                                   proposal->shells[shell].middle);
            if (ost_dot(gap, gap) < least)
                least = ost_dot(gap, gap), task->cells[shell] = s;
        }
    }
}

/* Puts each shell that has no sample, as happens among thousands of shells,
 * into the nearest cell. */
static ost_status assign_unsampled_shells(const sample_work *job, ost_memory *memory)
{
    const ost_surface *surface = job->proposal->surface;
    bool *sampled = OST_TEMP(memory, bool, surface->shell_count);
    unsampled_work task = {job, OST_TEMP(memory, int32_t, surface->shell_count), sampled};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < job->sample->count; s++)
        sampled[surface->shell[job->sample->nodes[s]]] = true;
    ost_loop_run(&(ost_loop){.body = find_nearest_samples,
                             .context = &task,
                             .count = surface->shell_count,
                             .grain = 256});
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (job->sample->cells[n] < 0)
            job->sample->cells[n] = task.cells[surface->shell[n]];
    }
    return OST_OK;
}

/* Adds `weight` to the link between two cells, creating it unless `from` already
 * has MOST_LINKS links. */
static void add_link(const ost_pooling *links, int32_t from, int32_t to, double weight)
{
    for (int32_t e = links->begins[from]; e < links->ends[from]; e++) {
        if (links->columns[e] == to) {
            links->weights[e] += (float)weight;
            return;
        }
    }
    if (links->ends[from] - links->begins[from] < MOST_LINKS)
        ost_link(links, from, to, weight);
}

static ost_status link_cells(const ost_proposal *proposal, ost_sample *sample, ost_memory *memory)
{
    const ost_surface *surface = proposal->surface;
    ost_pooling *adjacent = &sample->adjacent, *touching = &sample->touching;
    int64_t capacity = (int64_t)sample->count * MOST_LINKS;
    OST_TRY(ost_reserve_pooling(sample->count, capacity, adjacent, memory));
    OST_TRY(ost_reserve_pooling(sample->count, capacity, touching, memory));
    for (int32_t s = 0; s < sample->count; s++) {
        adjacent->begins[s] = adjacent->ends[s] = s * MOST_LINKS;
        touching->begins[s] = touching->ends[s] = s * MOST_LINKS;
        ost_link(adjacent, s, s, 0);
    }
    for (int32_t n = 0; n < surface->node_count; n++)
        sample->areas[sample->cells[n]] += (float)ost_max(proposal->areas[n], 1e-12);
    for (int32_t e = 0; e < surface->edges.count; e++) {
        int32_t a = sample->cells[surface->edges.ends[e].low];
        int32_t b = sample->cells[surface->edges.ends[e].high];
        if (a != b)
            add_link(adjacent, a, b, 0), add_link(adjacent, b, a, 0);
    }
    for (int32_t s = 0; s < sample->count; s++) {
        for (int32_t e = adjacent->begins[s]; e < adjacent->ends[s]; e++)
            adjacent->weights[e] = 1;
    }
    for (int32_t t = 0; t < proposal->ties.count; t++) {
        const ost_tie *tie = &proposal->ties.items[t];
        int32_t a = sample->cells[tie->node], b = sample->cells[tie->corners[0]];
        double area = ost_max(proposal->areas[tie->node], 1e-12);
        sample->contact[a] += (float)(area / sample->areas[a]);
        add_link(touching, a, b, area), add_link(touching, b, a, area);
    }
    ost_normalize_pooling(adjacent);
    ost_normalize_pooling(touching);
    return OST_OK;
}

ost_status ost_sample_surface(const ost_proposal *proposal, ost_sample *sample, ost_memory *memory)
{
    const ost_surface *surface = proposal->surface;
    int32_t count = surface->node_count, most = count < MOST_SAMPLES ? count : MOST_SAMPLES;
    *sample = (ost_sample){.nodes = OST_KEEP(memory, int32_t, most),
                           .cells = OST_KEEP(memory, int32_t, count),
                           .areas = OST_KEEP(memory, float, most),
                           .contact = OST_KEEP(memory, float, most)};
    double wanted = ost_min((double)SAMPLES_PER_ROOT * sqrt(count), USUAL_MOST);
    sample_work job = {
        .proposal = proposal,
        .sample = sample,
        .measures = OST_TEMP(memory, double, count),
        .shell_measures = OST_TEMP(memory, double, surface->shell_count),
        .quota = count <= TAKEN_WHOLE ? 0 : OVERLAP * (1 / wanted - 0.4 / count),
        .queue = OST_TEMP(memory, int32_t, count),
        .visited_by = OST_TEMP(memory, int32_t, count),
    };
    OST_TRY(ost_find_neighbours(&surface->edges, count, &job.neighbours, memory));
    measure_nodes(&job);
    choose_samples(&job);
    OST_TRY(grow_cells(&job, memory));
    OST_TRY(assign_unsampled_shells(&job, memory));
    return link_cells(proposal, sample, memory);
}
