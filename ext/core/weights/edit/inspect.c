#include "weights/edit/inspect.h"

#include <string.h>

#include "base/groups.h"
#include "geom/patch.h"
#include "weights/edit/edit.h"
#include "weights/sides.h"

/* The L1 distances between two rows at which a seam is torn, and mirror images are asymmetric.
 * 8-bit weights may differ by a step or two. */
static const double TORN = 0.01, ASYMMETRIC = 0.1;

/* An island of weights over FAINT is stray if it reaches NOTABLE, has under STRAY_SHARE of its
 * joint's main island's weight, and lies on the same shell as that island
 * or over FAR_OFF from it. */
static const double FAINT = 0.01, NOTABLE = 0.05, STRAY_SHARE = 0.2, FAR_OFF = 0.1;

/* A node is one bone's alone if that bone has this fraction of the two bones' weight. */
static const double PURE = 0.95;
enum { LEAST_BETWEEN = 3 };

typedef struct {
    const ost_skeleton *skeleton;
    ost_surface surface;
    ost_patch graph;
    ost_node_weights rows; /* The weights by node, heaviest first. */
    uint8_t *faults;       /* By node: its OST_VERTEX_ flags. */
    ost_memory *memory;
} inspect_work;

static void find_tears(const inspect_work *job, const ost_weights *weights)
{
    for (int32_t v = 0; v < weights->vertex_count; v++) {
        int32_t node = job->surface.node[v];
        if (!(job->surface.vertex_faults[v] & OST_VERTEX_WELDED) || node < 0)
            continue;
        ost_row mean = ost_row_of(&job->rows, node);
        double apart = ost_row_sum(mean);
        for (int64_t i = (int64_t)v * weights->width; i < (int64_t)(v + 1) * weights->width; i++)
            apart += weights->values[i] -
                     2 * ost_min(weights->values[i], ost_weight_in(mean, weights->joints[i]));
        job->faults[node] |= apart > TORN ? OST_VERTEX_TORN : 0;
    }
}

typedef struct {
    double mass, peak, radius;
    ost_vec3 middle;
    int32_t joint, shell;
} island;

/* Labels each influence with its island: the connected nodes on which its joint has weight. Returns
 * the number of islands. */
static int32_t number_islands(const inspect_work *job, int32_t *labels, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        labels[i] = i;
    for (int32_t e = 0; e < job->surface.edges.count; e++) {
        ost_edge ends = job->surface.edges.ends[e];
        ost_row a = ost_row_of(&job->rows, ends.low), b = ost_row_of(&job->rows, ends.high);
        for (int32_t i = 0; i < a.count && a.items[i].value > FAINT; i++) {
            for (int32_t k = 0; k < b.count && b.items[k].value > FAINT; k++) {
                if (a.items[i].joint == b.items[k].joint)
                    ost_join_sets(labels, job->rows.starts[ends.low] + i,
                                  job->rows.starts[ends.high] + k);
            }
        }
    }
    return ost_number_sets(labels, count);
}

static void measure_islands(const inspect_work *job, const int32_t *labels, island *islands)
{
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t n = 0; n < job->surface.node_count; n++) {
            ost_row row = ost_row_of(&job->rows, n);
            for (int32_t i = 0; i < row.count; i++) {
                island *on = &islands[labels[job->rows.starts[n] + i]];
                double value = row.items[i].value;
                on->radius =
                    pass ? ost_max(on->radius, ost_distance(on->middle, job->surface.points[n]))
                         : 0;
                if (pass)
                    continue;
                on->middle =
                    ost_lerp(on->middle, job->surface.points[n], value / (on->mass += value));
                on->peak = ost_max(on->peak, value);
                on->joint = row.items[i].joint, on->shell = job->surface.shell[n];
            }
        }
    }
}

static bool is_stray(const island *own, const island *main_island)
{
    bool is_far = ost_distance(own->middle, main_island->middle) >
                  own->radius + main_island->radius + FAR_OFF;
    return own->peak >= NOTABLE && own->mass < STRAY_SHARE * main_island->mass &&
           (own->shell == main_island->shell || is_far);
}

static ost_status find_strays(const inspect_work *job, bool *joints)
{
    int32_t last = job->surface.node_count - 1,
            count = job->rows.starts[last] + job->rows.counts[last];
    int32_t *labels = OST_TEMP(job->memory, int32_t, count);
    island *main_island = OST_TEMP(job->memory, island, job->rows.joint_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    int32_t island_count = number_islands(job, labels, count);
    island *islands = OST_TEMP(job->memory, island, island_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    measure_islands(job, labels, islands);
    for (int32_t i = 0; i < island_count; i++) {
        if (islands[i].mass > main_island[islands[i].joint].mass)
            main_island[islands[i].joint] = islands[i];
    }
    for (int32_t n = 0; n <= last; n++) {
        for (int32_t i = 0; i < job->rows.counts[n]; i++) {
            const island *own = &islands[labels[job->rows.starts[n] + i]];
            if (is_stray(own, &main_island[own->joint]))
                job->faults[n] |= OST_VERTEX_STRAY, joints[own->joint] = true;
        }
    }
    return OST_OK;
}

static bool is_pure(const inspect_work *job, int32_t node, int32_t own, int32_t other)
{
    ost_row row = ost_row_of(&job->rows, node);
    double mine = ost_weight_in(row, own);
    return mine > 0.5 && mine >= PURE * (mine + ost_weight_in(row, other));
}

/* Counts the edges from `node` to the nearest node that belongs to the joint `own` alone. Returns
 * LEAST_BETWEEN if there are more than two. */
static int edges_to_pure(const inspect_work *job, int32_t node, int32_t own, int32_t other)
{
    const ost_patch *graph = &job->graph;
    int least = is_pure(job, node, own, other) ? 0 : LEAST_BETWEEN;
    for (int32_t i = graph->first_neighbour[node];
         least > 1 && i < graph->first_neighbour[node + 1]; i++) {
        int32_t next = graph->neighbours[i];
        least = is_pure(job, next, own, other) ? 1 : least;
        for (int32_t k = graph->first_neighbour[next];
             least > 2 && k < graph->first_neighbour[next + 1]; k++)
            least = is_pure(job, graph->neighbours[k], own, other) ? 2 : least;
    }
    return least;
}

static int32_t bone_above(const ost_skeleton *skeleton, int32_t joint)
{
    do
        joint = skeleton->parents[joint];
    while (joint >= 0 && !skeleton->deform[joint]);
    return joint;
}

static void find_abrupt_transitions(const inspect_work *job)
{
    for (int32_t e = 0; e < job->surface.edges.count; e++) {
        ost_edge ends = job->surface.edges.ends[e];
        ost_row low = ost_row_of(&job->rows, ends.low), high = ost_row_of(&job->rows, ends.high);
        if (low.count == 0 || high.count == 0 || low.items[0].joint == high.items[0].joint)
            continue;
        int32_t a = low.items[0].joint, b = high.items[0].joint;
        bool related = bone_above(job->skeleton, a) == b || bone_above(job->skeleton, b) == a;
        if (related && edges_to_pure(job, ends.low, a, b) + edges_to_pure(job, ends.high, b, a) <
                           LEAST_BETWEEN)
            job->faults[ends.low] |= OST_VERTEX_ABRUPT, job->faults[ends.high] |= OST_VERTEX_ABRUPT;
    }
}

static bool is_longest_side(const ost_surface *surface, int32_t side)
{
    const int32_t *v = surface->triangles[side / 3].v;
    double lengths[3];
    for (int k = 0; k < 3; k++)
        lengths[k] = ost_distance(surface->points[v[(side + k) % 3]],
                                  surface->points[v[(side + k + 1) % 3]]);
    return lengths[0] > lengths[1] && lengths[0] > lengths[2];
}

/* Measures the fraction of quads and the evenness of edges. Two triangles are a quad if their
 * common edge is the longest of both, and that diagonal does not count as an edge. */
static ost_status measure_mesh(const inspect_work *job, ost_inspection *found)
{
    const ost_surface *surface = &job->surface;
    double *shortest = OST_TEMP(job->memory, double, surface->node_count),
           *longest = OST_TEMP(job->memory, double, surface->node_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t e = 0; e < surface->edges.count; e++) {
        const int32_t *sides = surface->edges.sides + surface->edges.first_side[e];
        if (ost_side_count(&surface->edges, e) == 2 && is_longest_side(surface, sides[0]) &&
            is_longest_side(surface, sides[1])) {
            found->paired += 2.0 / surface->triangle_count;
            continue;
        }
        int32_t ends[2] = {surface->edges.ends[e].low, surface->edges.ends[e].high};
        double length = ost_distance(surface->points[ends[0]], surface->points[ends[1]]);
        for (int k = 0; k < 2; k++) {
            shortest[ends[k]] = longest[ends[k]] > 0 ? ost_min(shortest[ends[k]], length) : length;
            longest[ends[k]] = ost_max(longest[ends[k]], length);
        }
    }
    for (int32_t n = 0; n < surface->node_count; n++)
        found->evenness += shortest[n] / ost_max(longest[n], 1e-300) / surface->node_count;
    return OST_OK;
}

static ost_status inspect_nodes(inspect_work *job, const ost_weights *weights,
                                ost_inspection *found, ost_error *error)
{
    int32_t count = job->surface.node_count;
    ost_sides sides;
    bool *all = OST_TEMP(job->memory, bool, count);
    job->faults = OST_KEEP(job->memory, uint8_t, count);
    OST_TRY(ost_find_sides(&job->surface, job->skeleton, &sides, job->memory, error));
    memset(all, true, (size_t)count);
    OST_TRY(ost_cut_patch(&job->surface, all, 1, &job->graph, job->memory));
    for (int32_t n = 0; n < count; n++) {
        ost_sort_influences(ost_row_of(&job->rows, n).items, job->rows.counts[n]);
        if (sides.joints && sides.nodes[n] >= 0 &&
            ost_asymmetry(&sides, &job->rows, n) > ASYMMETRIC)
            job->faults[n] |= OST_VERTEX_ASYMMETRIC;
    }
    find_tears(job, weights);
    find_abrupt_transitions(job);
    OST_TRY(find_strays(job, found->stray_joints));
    for (int32_t v = 0; v < weights->vertex_count; v++)
        found->vertex_faults[v] |=
            job->surface.node[v] >= 0 ? job->faults[job->surface.node[v]] : 0;
    return measure_mesh(job, found);
}

ost_status ost_inspect(const ost_mesh *mesh, const ost_weights *weights,
                       const ost_skeleton *skeleton, ost_inspection *found, ost_memory *memory,
                       ost_error *error)
{
    inspect_work job = {.skeleton = skeleton, .memory = memory};
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(ost_build_surface(mesh, &job.surface, memory));
    *found = (ost_inspection){job.surface.vertex_faults, job.surface.face_faults,
                              OST_KEEP(memory, bool, skeleton->count), 0, 0};
    OST_TRY(ost_rows_of_nodes(&job.surface, weights, NULL, &job.rows, memory, error));
    return job.surface.node_count > 0 ? inspect_nodes(&job, weights, found, error) : OST_OK;
}
