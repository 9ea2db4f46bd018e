#include "geom/coarse.h"

#include <string.h>

#include "base/pool.h"

/* Greedy sampling at a radius r puts about this many seeds on an area of r squared. */
static const double PACKING = 0.75;

/* A node joins a cluster only if the absolute cosine between its normal and the seed's is over
 * this. So a tube has several seeds around it, however thin it is. */
static const float LEAST_COSINE = 0.6F;

/* No shell is given fewer seeds than this, unless it has fewer nodes. */
static const double LEAST_SHELL_SEEDS = 60;

/* Clusters that make no proper triangles are sampled again at half the radius. From HALVINGS rounds
 * on, each of their nodes becomes a seed. */
enum { HALVINGS = 3, MOST_ROUNDS = 12 };

static const float UNCLAIMED = 1e30F;

/* What the flood reads and writes of a dense node, in half of a cache line. */
typedef struct {
    float point[3], normal[3];
    float distance; /* The squared distance to its seed. Until there are seeds, its area. */
    int32_t seed;
} site;

typedef struct {
    const ost_surface *dense;
    const int32_t *images;
    ost_coarse *coarse;
    ost_groups adjacent; /* By dense node: its neighbours. */
    site *sites;
    float *radii; /* By dense node: the squared radius of its cluster, were it a seed. */
    bool *on_rim;
    int32_t *stack;
    int32_t count;   /* The count of clusters. */
    uint8_t *broken; /* By worker, then by cluster: it is to be sampled again. */
} coarsening_work;

/* Sums each node's area, and its normal up to the sign, since faces may be wound either way. */
static void measure_nodes(const coarsening_work *job)
{
    const ost_surface *dense = job->dense;
    for (int32_t t = 0; t < dense->triangle_count; t++) {
        ost_triangle triangle = dense->triangles[t];
        ost_vec3 area = ost_triangle_area_vector(dense->points, triangle);
        float x = (float)area.x, y = (float)area.y, z = (float)area.z;
        float share = sqrtf(x * x + y * y + z * z) / 6;
        for (int k = 0; k < 3; k++) {
            site *own = &job->sites[triangle.v[k]];
            float *sum = own->normal, sign = copysignf(1, sum[0] * x + sum[1] * y + sum[2] * z);
            sum[0] += sign * x, sum[1] += sign * y, sum[2] += sign * z;
            own->distance += share;
        }
    }
}

static ost_status describe_nodes(coarsening_work *job, int32_t wanted, ost_memory *memory)
{
    const ost_surface *dense = job->dense;
    double *shell_areas = OST_TEMP(memory, double, dense->shell_count);
    OST_TRY(ost_find_neighbours(&dense->edges, dense->node_count, &job->adjacent, memory));
    measure_nodes(job);
    for (int32_t n = 0; n < dense->node_count; n++)
        shell_areas[dense->shell[n]] += job->sites[n].distance;
    for (int32_t n = 0; n < dense->node_count; n++) {
        /* Half of the seeds are spread by area, which is 1 in all, and half by count of nodes. */
        double relative_area = (double)job->sites[n].distance * dense->node_count;
        double area = 2 * relative_area / ((1 + relative_area) * wanted);
        job->radii[n] = (float)(PACKING * ost_min(area, shell_areas[dense->shell[n]] *
                                                            (1 / LEAST_SHELL_SEEDS)));
        const float *sum = job->sites[n].normal;
        ost_vec3 p = dense->points[n], normal = ost_normalize((ost_vec3){sum[0], sum[1], sum[2]});
        job->sites[n] = (site){{(float)p.x, (float)p.y, (float)p.z},
                               {(float)normal.x, (float)normal.y, (float)normal.z},
                               UNCLAIMED,
                               -1};
    }
    ost_mark_rims(&dense->edges, job->on_rim);
    return OST_OK;
}

/* Makes a node a seed, which takes the nodes around it that are nearer to it than to their own.
 * Only a seed on a rim takes nodes of a rim, so that the coarse surface reaches as far. */
static void plant(const coarsening_work *job, int32_t seed, float shrink)
{
    site *sites = job->sites;
    const site centre = sites[seed];
    const float radius = shrink * job->radii[seed];
    const bool spares_rims = !job->on_rim[seed];
    int32_t *queue = job->stack, count = 1;
    sites[seed].distance = -1, sites[seed].seed = queue[0] = seed;
    for (int32_t next = 0; next < count; next++) {
        const int32_t *starts = job->adjacent.starts + queue[next];
        for (int32_t i = starts[0]; i < starts[1]; i++) {
            int32_t n = job->adjacent.items[i];
            site *own = &sites[n];
            float distance = 0, cosine = 0;
            for (int k = 0; k < 3; k++) {
                distance += (own->point[k] - centre.point[k]) * (own->point[k] - centre.point[k]);
                cosine += own->normal[k] * centre.normal[k];
            }
            /* This is written without branches, which would be mispredicted half of the time. */
            bool joins = (distance < own->distance) & (distance < radius) &
                         (fabsf(cosine) > LEAST_COSINE) & !(spares_rims & job->on_rim[n]);
            own->distance = joins ? distance : own->distance;
            own->seed = joins ? seed : own->seed;
            queue[count] = n;
            count += joins;
        }
    }
}

static void plant_seeds(const coarsening_work *job, float shrink)
{
    for (int rims_only = 1; rims_only >= 0; rims_only--) {
        for (int32_t n = 0; n < job->dense->node_count; n++) {
            if ((rims_only && !job->on_rim[n]) || job->sites[n].seed >= 0)
                continue;
            plant(job, n, shrink);
            int32_t image = job->images ? job->images[n] : -1;
            if (image >= 0 && job->sites[image].seed != image)
                plant(job, image, shrink);
        }
    }
}

/* Numbers the clusters in the order of their first nodes, which keeps the shells' order. */
static void number_clusters(coarsening_work *job)
{
    int32_t *number = job->stack, *cluster = job->coarse->cluster;
    memset(number, 0, (size_t)job->dense->node_count * sizeof *number);
    job->count = 0;
    for (int32_t n = 0; n < job->dense->node_count; n++) {
        int32_t seed = job->sites[n].seed;
        if (!number[seed])
            job->coarse->seed[job->count] = seed, number[seed] = ++job->count;
        cluster[n] = number[seed] - 1;
    }
}

/* Makes a coarse triangle of each dense one whose corners are in three clusters. */
static ost_status build_dual(const coarsening_work *job, ost_memory *memory)
{
    const ost_surface *dense = job->dense;
    ost_coarse *coarse = job->coarse;
    ost_vec3 *points = OST_KEEP(memory, ost_vec3, job->count);
    ost_triangle *triangles = OST_KEEP(memory, ost_triangle, dense->triangle_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t c = 0; c < job->count; c++)
        points[c] = dense->points[coarse->seed[c]];
    int32_t count = 0;
    for (int32_t t = 0; t < dense->triangle_count; t++) {
        int32_t *own = triangles[count].v;
        for (int k = 0; k < 3; k++)
            own[k] = coarse->cluster[dense->triangles[t].v[k]];
        count += (own[0] != own[1]) & (own[1] != own[2]) & (own[2] != own[0]);
    }
    coarse->surface = (ost_surface){.node_count = job->count,
                                    .triangle_count = count,
                                    .points = points,
                                    .triangles = triangles,
                                    .origin = dense->origin,
                                    .unit = dense->unit};
    OST_TRY(ost_complete_surface(&coarse->surface, memory));
    return ost_find_neighbours(&coarse->surface.edges, job->count, &coarse->neighbours, memory);
}

static void check_edges(void *context, int64_t begin, int64_t end, int worker)
{
    const coarsening_work *job = context;
    const ost_groups *neighbours = &job->coarse->neighbours;
    uint8_t *broken = job->broken + (int64_t)worker * job->count;
    for (int64_t e = begin; e < end; e++) {
        ost_edge ends = job->dense->edges.ends[e];
        int32_t a = job->coarse->cluster[ends.low], b = job->coarse->cluster[ends.high];
        if (a == b)
            continue;
        /* The shorter list is searched, since the hub of a fan may have thousands of neighbours. */
        const int32_t *starts = neighbours->starts;
        int32_t own = starts[a + 1] - starts[a] < starts[b + 1] - starts[b] ? a : b;
        bool joined = false;
        for (int32_t i = starts[own]; i < starts[own + 1]; i++)
            joined |= neighbours->items[i] == a + b - own;
        if (!joined)
            broken[a] = broken[b] = true;
    }
}

/* Dissolves the clusters that are on no coarse triangle, or that touch another with which they
 * share none. Those lie where the surface is narrower than they are. */
static ost_status dissolve_broken(coarsening_work *job, bool *any, ost_memory *scratch)
{
    ost_loop loop = {.body = check_edges, .context = job, .count = job->dense->edges.count};
    loop.grain = 16384, loop.worker_limit = ost_thread_count();
    uint8_t *broken = job->broken =
        OST_TEMP(scratch, uint8_t, (int64_t)loop.worker_limit * job->count);
    if (scratch->failed)
        return OST_NO_MEMORY;
    ost_loop_run(&loop);
    const int32_t *starts = job->coarse->neighbours.starts;
    *any = false;
    for (int32_t c = 0; c < job->count; c++) {
        for (int w = 1; w < loop.worker_limit; w++)
            broken[c] |= broken[(int64_t)w * job->count + c];
        broken[c] |= starts[c] == starts[c + 1];
        *any |= broken[c];
    }
    for (int32_t n = 0; *any && n < job->dense->node_count; n++) {
        if (broken[job->coarse->cluster[n]])
            job->sites[n].distance = UNCLAIMED, job->sites[n].seed = -1;
    }
    return OST_OK;
}

static ost_status coarsen(coarsening_work *job, int32_t wanted, ost_memory *scratch,
                          ost_memory *memory)
{
    int32_t size = job->dense->node_count;
    ost_coarse *coarse = job->coarse;
    job->sites = OST_TEMP(scratch, site, size);
    job->radii = OST_TEMP(scratch, float, size);
    job->on_rim = OST_TEMP(scratch, bool, size);
    job->stack = OST_TEMP(scratch, int32_t, size + 1);
    coarse->seed = OST_KEEP(memory, int32_t, size);
    coarse->cluster = OST_KEEP(memory, int32_t, size);
    ost_memory *dual = ost_new_memory(memory);
    if (scratch->failed || memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(describe_nodes(job, wanted, scratch));
    for (int round = 0; round < MOST_ROUNDS; round++) {
        plant_seeds(job, round < HALVINGS ? 1 / (float)(1 << 2 * round) : 0);
        number_clusters(job);
        if (job->count > size / 2)
            break;
        bool broken;
        OST_TRY(build_dual(job, dual));
        OST_TRY(dissolve_broken(job, &broken, scratch));
        if (!broken)
            return ost_group_by_key(coarse->cluster, NULL, size, job->count, &coarse->members,
                                    dual);
        ost_memory_release(dual);
    }
    *coarse = (ost_coarse){0};
    return OST_OK;
}

ost_status ost_coarsen(const ost_surface *dense, const int32_t *images, int32_t wanted,
                       ost_coarse *coarse, ost_memory *memory)
{
    ost_memory scratch = {0};
    coarsening_work job = {.dense = dense, .images = images, .coarse = coarse};
    ost_status status = coarsen(&job, wanted, &scratch, memory);
    ost_memory_release(&scratch);
    return status;
}
