#include "geom/prolong.h"

#include <string.h>

#include "base/pool.h"

/* A cluster blends at most this many seeds, and has at most this many joints, which are blended
 * LANES at a time. */
enum { MOST_SEEDS = 16, MOST_JOINTS = 32, LANES = 4 };

/* This much is added to the diagonal of a gradient's normal equations, whose terms are near 3. The
 * neighbours lie nearly in a plane, so they say little about the slope across it. */
static const double REGULARISATION = 0.03;

/* An edge counts for less in a gradient if it is under this fraction of the root mean square length
 * of its seed's edges. Seeds may coincide where faces have no area, and the slope between them is
 * then only noise. */
static const double SHORT_EDGE = 0.25;

/* A seed's kernel ends at this multiple of the root mean square length of its edges. */
static const double REACH = 1.3;

/* A cluster's own seed always counts this much, in case no kernel reaches a node. */
static const float OWN_SHARE = 1e-4F;

/* A blended weight is dropped unless it is over this. */
static const float FLOOR = 1e-3F;

typedef struct {
    const ost_surface *dense;
    const ost_coarse *coarse;
    const ost_node_weights *given;
    ost_node_weights *weights;
    ost_vec3 *gradients; /* There is one beside each item of `given`. */
    float *falloffs;     /* By coarse node: 1 over the squared reach of its kernel. */
    int32_t *widths;     /* By coarse node: how many joints its cluster has. */
} prolongation_work;

/* The seeds that one cluster blends, with positions measured from its own. */
typedef struct {
    int count, width;
    int32_t nodes[MOST_SEEDS], joints[MOST_JOINTS];
    float x[MOST_SEEDS], y[MOST_SEEDS], z[MOST_SEEDS], falloffs[MOST_SEEDS];
    /* By seed: each joint's weight, taken halfway to the cluster's seed, and then its gradient. */
    float terms[MOST_SEEDS][4][MOST_JOINTS];
} stencil;

static int slot_of(const stencil *near, int32_t joint)
{
    int slot = 0;
    while (slot < near->width && near->joints[slot] != joint)
        slot++;
    return slot;
}

static void choose_seeds_and_joints(const prolongation_work *job, int32_t node, stencil *near)
{
    const ost_groups *neighbours = &job->coarse->neighbours;
    near->nodes[0] = node, near->count = 1, near->width = 0;
    for (int32_t i = neighbours->starts[node];
         i < neighbours->starts[node + 1] && near->count < MOST_SEEDS; i++)
        near->nodes[near->count++] = neighbours->items[i];
    for (int s = 0; s < near->count; s++) {
        ost_row row = ost_row_of(job->given, near->nodes[s]);
        for (int32_t i = 0; i < row.count && near->width < MOST_JOINTS; i++) {
            if (slot_of(near, row.items[i].joint) == near->width)
                near->joints[near->width++] = row.items[i].joint;
        }
    }
}

/* The mean squared length of a coarse node's edges, which is never 0. */
static double mean_square_edge(const ost_coarse *coarse, int32_t node)
{
    const int32_t *starts = coarse->neighbours.starts + node;
    const ost_vec3 *points = coarse->surface.points;
    double sum = 1e-18;
    for (int32_t i = starts[0]; i < starts[1]; i++) {
        ost_vec3 edge = ost_sub(points[coarse->neighbours.items[i]], points[node]);
        sum += ost_dot(edge, edge);
    }
    return sum / (starts[1] - starts[0]);
}

static void fit_gradients(const prolongation_work *job, int32_t node)
{
    const ost_groups *neighbours = &job->coarse->neighbours;
    const ost_vec3 *points = job->coarse->surface.points;
    ost_row own = ost_row_of(job->given, node);
    ost_vec3 *gradients = job->gradients + job->given->starts[node];
    ost_vec3 x = {REGULARISATION, 0, 0}, y = {0, REGULARISATION, 0}, z = {0, 0, REGULARISATION};
    double mean_square = mean_square_edge(job->coarse, node);
    for (int32_t i = neighbours->starts[node]; i < neighbours->starts[node + 1]; i++) {
        ost_vec3 edge = ost_sub(points[neighbours->items[i]], points[node]);
        ost_vec3 scaled = ost_scale(
            edge, 1 / ost_max(ost_dot(edge, edge), SHORT_EDGE * SHORT_EDGE * mean_square));
        x = ost_add_scaled(x, scaled, edge.x), y = ost_add_scaled(y, scaled, edge.y);
        z = ost_add_scaled(z, scaled, edge.z);
        ost_row other = ost_row_of(job->given, neighbours->items[i]);
        for (int32_t k = 0; k < own.count; k++)
            gradients[k] =
                ost_add_scaled(gradients[k], scaled,
                               ost_weight_in(other, own.items[k].joint) - own.items[k].value);
    }
    ost_vec3 yz = ost_cross(y, z), zx = ost_cross(z, x), xy = ost_cross(x, y);
    for (int32_t k = 0; k < own.count; k++) {
        ost_vec3 sum = gradients[k];
        gradients[k] = ost_scale((ost_vec3){ost_dot(yz, sum), ost_dot(zx, sum), ost_dot(xy, sum)},
                                 1 / ost_dot(x, yz));
    }
    job->falloffs[node] = (float)(1 / (REACH * REACH * mean_square));
}

static void prepare_seeds(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const prolongation_work *job = context;
    stencil near;
    for (int32_t node = (int32_t)begin; node < end; node++) {
        fit_gradients(job, node);
        choose_seeds_and_joints(job, node, &near);
        job->widths[node] = near.width;
    }
}

static void fill_stencil(const prolongation_work *job, stencil *near)
{
    const ost_vec3 *points = job->coarse->surface.points;
    for (int s = 0; s < near->count; s++) {
        int32_t node = near->nodes[s];
        ost_vec3 offset = ost_sub(points[node], points[near->nodes[0]]);
        near->x[s] = (float)offset.x, near->y[s] = (float)offset.y, near->z[s] = (float)offset.z;
        near->falloffs[s] = job->falloffs[node];
        for (int first = 0; first < near->width; first += LANES) {
            for (int part = 0; part < 4; part++)
                memset(near->terms[s][part] + first, 0, LANES * sizeof(float));
        }
        ost_row row = ost_row_of(job->given, node);
        for (int32_t i = 0; i < row.count; i++) {
            int slot = slot_of(near, row.items[i].joint);
            if (slot == near->width)
                continue;
            ost_vec3 gradient = job->gradients[job->given->starts[node] + i];
            near->terms[s][0][slot] = (float)(row.items[i].value - ost_dot(gradient, offset) / 2);
            near->terms[s][1][slot] = (float)gradient.x,
            near->terms[s][2][slot] = (float)gradient.y;
            near->terms[s][3][slot] = (float)gradient.z;
        }
    }
}

/* Fills the row of a node at `offset` from the cluster's seed, and returns its length. */
static int32_t blend(const stencil *near, ost_vec3 offset, ost_influence *row)
{
    const float x = (float)offset.x, y = (float)offset.y, z = (float)offset.z;
    float shares[MOST_SEEDS], total = 0, middle[3] = {0};
    for (int s = 0; s < near->count; s++) {
        float dx = x - near->x[s], dy = y - near->y[s], dz = z - near->z[s];
        float rest = 1 - (dx * dx + dy * dy + dz * dz) * near->falloffs[s];
        rest = (rest + fabsf(rest)) / 2;
        total += shares[s] = rest * rest * rest + (s == 0 ? OWN_SHARE : 0);
        middle[0] += shares[s] * near->x[s], middle[1] += shares[s] * near->y[s];
        middle[2] += shares[s] * near->z[s];
    }
    const float half = 0.5F / total;
    const float from[3] = {x - half * middle[0], y - half * middle[1], z - half * middle[2]};
    float values[MOST_JOINTS], sum = 0;
    for (int first = 0; first < near->width; first += LANES) {
        float own[LANES] = {0};
        for (int s = 0; s < near->count; s++) {
            const float (*terms)[MOST_JOINTS] = near->terms[s];
            for (int l = 0; l < LANES; l++)
                own[l] +=
                    shares[s] * (terms[0][first + l] + terms[1][first + l] * from[0] +
                                 (terms[2][first + l] * from[1] + terms[3][first + l] * from[2]));
        }
        for (int l = 0; l < LANES; l++)
            sum += values[first + l] = (own[l] + fabsf(own[l])) / 2;
    }
    if (!(sum > 0 && sum < INFINITY)) {
        row[0] = (ost_influence){near->joints[0], 1};
        return 1;
    }
    int32_t count = 0;
    for (int i = 0; i < near->width; i++) {
        row[count] = (ost_influence){near->joints[i], values[i] / sum};
        count += row[count].value > FLOOR;
    }
    ost_sort_influences(row, count);
    return count;
}

static void blend_clusters(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const prolongation_work *job = context;
    const ost_groups *members = &job->coarse->members;
    stencil near = {0};
    for (int32_t node = (int32_t)begin; node < end; node++) {
        choose_seeds_and_joints(job, node, &near);
        if (near.width > 1)
            fill_stencil(job, &near);
        for (int32_t i = members->starts[node]; i < members->starts[node + 1]; i++) {
            int32_t n = members->items[i];
            if (near.width <= 1) {
                ost_give_wholly(job->weights, n, near.joints[0]);
                continue;
            }
            ost_vec3 offset = ost_sub(job->dense->points[n], job->coarse->surface.points[node]);
            job->weights->counts[n] = blend(&near, offset, ost_row_of(job->weights, n).items);
        }
    }
}

ost_status ost_prolong_weights(const ost_surface *dense, const ost_coarse *coarse,
                               const ost_node_weights *given, ost_node_weights *weights,
                               ost_memory *memory)
{
    int64_t items = 0;
    for (int32_t c = 0; c < given->node_count; c++)
        items = given->starts[c] + given->counts[c] > items ? given->starts[c] + given->counts[c]
                                                            : items;
    prolongation_work job = {dense,
                             coarse,
                             given,
                             weights,
                             OST_TEMP(memory, ost_vec3, items),
                             OST_TEMP(memory, float, given->node_count),
                             OST_TEMP(memory, int32_t, given->node_count)};
    *weights = (ost_node_weights){dense->node_count, given->joint_count,
                                  OST_KEEP(memory, int32_t, dense->node_count),
                                  OST_KEEP(memory, int32_t, dense->node_count), NULL};
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_loop_run(&(ost_loop){
        .body = prepare_seeds, .context = &job, .count = given->node_count, .grain = 256});
    for (int32_t n = 0; n < dense->node_count; n++)
        weights->counts[n] = job.widths[coarse->cluster[n]];
    OST_TRY(ost_reserve_rows(weights, memory));
    ost_loop_run(&(ost_loop){
        .body = blend_clusters, .context = &job, .count = given->node_count, .grain = 256});
    return OST_OK;
}
