#include "weights/ties.h"

#include "base/pool.h"

enum { MAX_RAY_STEPS = 200 };

typedef struct {
    const ost_surface *surface;
    const ost_bvh *bvh;
    const ost_vec3 *normals;
    /* The BVH's labels from ost_label_groups; NULL if there is only one shell. */
    int32_t *labels;
    bool *rim;
    ost_tie *found; /* By node: its tie, with a negative gap if it has none. */
} ties_work;

static void cast_along_normal(const ties_work *job, int32_t node, ost_nearest *best)
{
    ost_vec3 point = job->surface->points[node];
    for (int sign = -1; sign <= 1; sign += 2) {
        ost_ray ray = {point, ost_add_scaled(point, job->normals[node], sign * best->distance),
                       OST_ANY_GROUP, node, MAX_RAY_STEPS};
        ost_hit hit = ost_first_hit(job->bvh, &ray);
        if (hit.triangle >= 0)
            *best = (ost_nearest){hit.triangle, ost_lerp(point, ray.to, hit.fraction),
                                  hit.fraction * best->distance};
    }
}

static ost_tie tie_to(const ties_work *job, int32_t node, ost_nearest nearest)
{
    ost_surface_point place = ost_locate_on_triangle(job->bvh, nearest, job->surface->points[node]);
    int first = place.barycentric[1] > place.barycentric[0] + 1e-6;
    first = place.barycentric[2] > place.barycentric[first] + 1e-6 ? 2 : first;
    ost_tie tie = {.node = node, .gap = (float)nearest.distance, .rim = job->rim[node]};
    for (int k = 0; k < 3; k++) {
        tie.corners[k] = place.triangle.v[(first + k) % 3];
        tie.barycentric[k] = (float)place.barycentric[(first + k) % 3];
    }
    return tie;
}

static void search_nodes(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const ties_work *job = context;
    for (int32_t n = (int32_t)begin; n < end; n++) {
        ost_nearest best = {.triangle = -1,
                            .distance = job->rim[n] ? OST_RIM_TIE_REACH : OST_TIE_REACH};
        if (job->labels)
            best = ost_find_nearest(job->bvh,
                                    &(ost_nearest_query){.point = job->surface->points[n],
                                                         .within = best.distance,
                                                         .labels = job->labels,
                                                         .skip_group = job->surface->shell[n]});
        if (job->rim[n])
            cast_along_normal(job, n, &best);
        job->found[n] = best.triangle < 0 ? (ost_tie){.gap = -1} : tie_to(job, n, best);
    }
}

ost_status ost_find_ties(const ost_surface *surface, const ost_bvh *bvh, const ost_vec3 *normals,
                         ost_ties *ties, ost_progress *progress, ost_memory *memory)
{
    *ties = (ost_ties){0};
    if (surface->shell_count <= 1 && ost_is_closed(&surface->edges))
        return OST_OK;
    ties_work job = {.surface = surface, .bvh = bvh, .normals = normals};
    job.rim = OST_TEMP(memory, bool, surface->node_count);
    ties->items = job.found = OST_KEEP(memory, ost_tie, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    if (surface->shell_count > 1)
        OST_TRY(ost_label_groups(bvh, &job.labels, memory));
    ost_mark_rims(&surface->edges, job.rim);
    ost_loop loop = {
        .body = search_nodes, .context = &job, .count = surface->node_count, .grain = 256};
    OST_TRY(ost_loop_run_with_progress(&loop, progress));
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (job.found[n].gap >= 0)
            ties->items[ties->count++] = job.found[n];
    }
    return OST_OK;
}
