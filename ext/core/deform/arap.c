#include "deform/arap.h"

#include "base/pool.h"

enum { GRAIN = 2048 };
static const double FLAT = 1e-6; /* In the surface's frame. */

/* What its triangle adds to the Laplacian of the rest positions at that corner. */
static inline ost_vec3 pull_at(const ost_patch *patch, const ost_patch_metric *metric,
                               int64_t triangle, int k)
{
    const ost_vec3 *points = patch->points;
    const int32_t *v = patch->triangles[triangle].v;
    const double *weights = metric->side_weights + 3 * triangle;
    int next = k == 2 ? 0 : k + 1, last = k == 0 ? 2 : k - 1;
    return ost_add_scaled(ost_scale(ost_sub(points[v[k]], points[v[next]]), weights[k]),
                          ost_sub(points[v[k]], points[v[last]]), weights[last]);
}

typedef struct {
    const ost_polyharmonic *membrane;
    const ost_mat3 *rotations;
    ost_quad *loads;
} loading;

static void find_loads(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const loading *job = context;
    const ost_patch *patch = job->membrane->patch;
    for (int64_t m = begin; m < end; m++) {
        ost_vec3 load = {0, 0, 0};
        for (int32_t i = patch->first_corner[m]; i < patch->first_corner[m + 1]; i++) {
            const int32_t *v = patch->triangles[patch->corners[i] / 3].v;
            ost_vec3 pull = pull_at(patch, &job->membrane->metric, patch->corners[i] / 3,
                                    patch->corners[i] % 3);
            ost_mat3 sum = ost_mat3_add(&job->rotations[v[0]], &job->rotations[v[1]], 1);
            sum = ost_mat3_add(&sum, &job->rotations[v[2]], 1);
            load = ost_add(load, ost_add_scaled(ost_mat3_apply(&sum, pull), pull, -3));
        }
        job->loads[m] = ost_quad_of(ost_scale(load, 1.0 / 3));
    }
}

void ost_turning_loads(const ost_polyharmonic *membrane, const ost_mat3 *rotations, ost_quad *loads)
{
    loading job = {membrane, rotations, loads};
    ost_loop_run(&(ost_loop){
        .body = find_loads, .context = &job, .count = membrane->patch->free_count, .grain = GRAIN});
}

typedef struct {
    const ost_patch *patch;
    const ost_patch_metric *metric;
    const ost_quad *moves;
    ost_mat3 *by_triangle;
} comparing;

static void compare_triangles(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const comparing *job = context;
    const ost_patch *patch = job->patch;
    for (int64_t t = begin; t < end; t++) {
        const int32_t *v = patch->triangles[t].v;
        ost_mat3 covariance = {0};
        for (int k = 1; k < 3; k++) {
            ost_vec3 side = ost_sub(patch->points[v[k]], patch->points[v[0]]);
            ost_vec3 change = ost_quad_xyz(ost_quad_add(job->moves[v[k]], job->moves[v[0]], -1));
            ost_add_pair(&covariance, pull_at(patch, job->metric, t, k), ost_add(side, change));
        }
        job->by_triangle[t] = covariance;
    }
}

void ost_compare_triangles(const ost_patch *patch, const ost_patch_metric *metric,
                           const ost_quad *moves, ost_mat3 *by_triangle)
{
    comparing job = {patch, metric, moves, by_triangle};
    ost_loop_run(&(ost_loop){.body = compare_triangles,
                             .context = &job,
                             .count = patch->triangle_count,
                             .grain = GRAIN});
}

/* The normal, if the patch is flat before and after the moves; else zero. In space, the cheapest
 * way to turn flat art far is often to fold it over, which nobody wants. */
static ost_vec3 find_plane(const ost_patch *patch, const ost_quad *moves)
{
    ost_vec3 normal = {0, 0, 0};
    for (int32_t t = 0; t < patch->triangle_count; t++) {
        ost_vec3 area = ost_triangle_area_vector(patch->points, patch->triangles[t]);
        normal = ost_add_scaled(normal, area, ost_dot(normal, area) < 0 ? -1 : 1);
    }
    normal = ost_normalize(normal);
    for (int32_t m = 0; m < patch->count; m++) {
        for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++) {
            ost_vec3 side = ost_sub(patch->points[patch->neighbours[i]], patch->points[m]);
            ost_vec3 change = ost_quad_xyz(ost_quad_add(moves[patch->neighbours[i]], moves[m], -1));
            if (fabs(ost_dot(side, normal)) + fabs(ost_dot(change, normal)) > FLAT)
                return (ost_vec3){0, 0, 0};
        }
    }
    return normal;
}

typedef struct {
    const ost_patch *patch;
    ost_vec3 normal;
    ost_mat3 *by_triangle, *rotations;
} fitting;

static void fit_rotations(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const fitting *job = context;
    bool flat = ost_length(job->normal) > 0;
    for (int64_t m = begin; m < end; m++) {
        ost_mat3 sum = ost_covariance_around(job->patch, job->by_triangle, m);
        if (flat)
            ost_add_pair(&sum, ost_scale(job->normal, 2 * sqrt(ost_mat3_dot(&sum, &sum))),
                         job->normal);
        ost_fit_rotation(&sum, &job->rotations[m]);
    }
}

ost_status ost_refine_rigidly(const ost_polyharmonic *membrane, int iterations, ost_quad *moves,
                              ost_progress *progress, ost_memory *memory)
{
    const ost_patch *patch = membrane->patch;
    ost_polyharmonic_space space;
    ost_quad *loads = OST_TEMP(memory, ost_quad, patch->free_count);
    fitting job = {patch,
                   {0, 0, 0},
                   OST_TEMP(memory, ost_mat3, patch->triangle_count),
                   OST_TEMP(memory, ost_mat3, patch->count)};
    OST_TRY(ost_reserve_polyharmonic(membrane, &space, memory));
    for (int32_t m = 0; m < patch->count; m++) {
        space.values[m] = moves[patch->node[m]];
        job.rotations[m] = ost_mat3_identity();
    }
    job.normal = find_plane(patch, space.values);
    for (int i = 0; i < iterations; i++) {
        OST_TRY(ost_progress_update(progress, (double)i / iterations));
        ost_compare_triangles(patch, &membrane->metric, space.values, job.by_triangle);
        ost_loop_run(&(ost_loop){
            .body = fit_rotations, .context = &job, .count = patch->count, .grain = GRAIN});
        ost_turning_loads(membrane, job.rotations, loads);
        ost_improve_polyharmonic(membrane, loads, &space);
    }
    for (int32_t m = 0; m < patch->free_count; m++)
        moves[patch->node[m]] = space.values[m];
    return OST_OK;
}
