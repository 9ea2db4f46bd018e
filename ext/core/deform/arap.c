#include "deform/arap.h"

#include "base/pool.h"

enum { GRAIN = 2048 };
/* The most that an edge of a planar patch may leave the plane, in the surface's frame. */
static const double PLANAR_TOLERANCE = 1e-6;

/* The triangle's term of the cotangent Laplacian of the rest positions, at its corner `k`. */
static inline ost_vec3 laplacian_term(const ost_patch *patch, const ost_patch_metric *metric,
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
    ost_vec4 *loads;
} loads_work;

static void find_loads(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const loads_work *work = context;
    const ost_patch *patch = work->membrane->patch;
    for (int64_t m = begin; m < end; m++) {
        ost_vec3 load = {0, 0, 0};
        for (int32_t i = patch->first_corner[m]; i < patch->first_corner[m + 1]; i++) {
            const int32_t *v = patch->triangles[patch->corners[i] / 3].v;
            ost_vec3 term = laplacian_term(patch, &work->membrane->metric, patch->corners[i] / 3,
                                           patch->corners[i] % 3);
            ost_mat3 sum = ost_mat3_add(&work->rotations[v[0]], &work->rotations[v[1]], 1);
            sum = ost_mat3_add(&sum, &work->rotations[v[2]], 1);
            load = ost_add(load, ost_add_scaled(ost_mat3_apply(&sum, term), term, -3));
        }
        work->loads[m] = ost_vec4_of(ost_scale(load, 1.0 / 3));
    }
}

void ost_rotation_loads(const ost_polyharmonic *membrane, const ost_mat3 *rotations,
                        ost_vec4 *loads)
{
    loads_work work = {membrane, rotations, loads};
    ost_loop_run(&(ost_loop){.body = find_loads,
                             .context = &work,
                             .count = membrane->patch->free_count,
                             .grain = GRAIN});
}

typedef struct {
    const ost_patch *patch;
    const ost_patch_metric *metric;
    const ost_vec4 *displacements;
    ost_mat3 *by_triangle;
} covariance_work;

static void find_covariances(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const covariance_work *work = context;
    const ost_patch *patch = work->patch;
    for (int64_t t = begin; t < end; t++) {
        const int32_t *v = patch->triangles[t].v;
        ost_mat3 covariance = {0};
        for (int k = 1; k < 3; k++) {
            ost_vec3 side = ost_sub(patch->points[v[k]], patch->points[v[0]]);
            ost_vec3 change = ost_vec4_xyz(
                ost_vec4_add(work->displacements[v[k]], work->displacements[v[0]], -1));
            ost_add_pair(&covariance, laplacian_term(patch, work->metric, t, k),
                         ost_add(side, change));
        }
        work->by_triangle[t] = covariance;
    }
}

void ost_triangle_covariances(const ost_patch *patch, const ost_patch_metric *metric,
                              const ost_vec4 *displacements, ost_mat3 *by_triangle)
{
    covariance_work work = {patch, metric, displacements, by_triangle};
    ost_loop_run(&(ost_loop){.body = find_covariances,
                             .context = &work,
                             .count = patch->triangle_count,
                             .grain = GRAIN});
}

/* The patch's normal if the patch is planar both at rest and displaced, and otherwise zero. Flat
 * art is kept in its plane, because the 3D minimum of a large turn often folds it over. */
static ost_vec3 find_plane_normal(const ost_patch *patch, const ost_vec4 *displacements)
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
            ost_vec3 change = ost_vec4_xyz(
                ost_vec4_add(displacements[patch->neighbours[i]], displacements[m], -1));
            if (fabs(ost_dot(side, normal)) + fabs(ost_dot(change, normal)) > PLANAR_TOLERANCE)
                return (ost_vec3){0, 0, 0};
        }
    }
    return normal;
}

typedef struct {
    const ost_patch *patch;
    ost_vec3 normal;
    ost_mat3 *by_triangle, *rotations;
} local_step_work;

static void fit_rotations(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const local_step_work *work = context;
    bool flat = ost_length(work->normal) > 0;
    for (int64_t m = begin; m < end; m++) {
        ost_mat3 sum = ost_covariance_around(work->patch, work->by_triangle, m);
        /* A dominant pair that maps the normal to itself keeps the rotation in the plane. */
        if (flat)
            ost_add_pair(&sum, ost_scale(work->normal, 2 * sqrt(ost_mat3_dot(&sum, &sum))),
                         work->normal);
        ost_fit_rotation(&sum, &work->rotations[m]);
    }
}

ost_status ost_refine_arap(const ost_polyharmonic *membrane, int iterations,
                           ost_vec4 *displacements, ost_progress *progress, ost_memory *memory)
{
    const ost_patch *patch = membrane->patch;
    ost_polyharmonic_space space;
    ost_vec4 *loads = OST_TEMP(memory, ost_vec4, patch->free_count);
    local_step_work work = {patch,
                            {0, 0, 0},
                            OST_TEMP(memory, ost_mat3, patch->triangle_count),
                            OST_TEMP(memory, ost_mat3, patch->count)};
    OST_TRY(ost_reserve_polyharmonic(membrane, &space, memory));
    for (int32_t m = 0; m < patch->count; m++) {
        space.values[m] = displacements[patch->node[m]];
        work.rotations[m] = ost_mat3_identity();
    }
    work.normal = find_plane_normal(patch, space.values);
    for (int i = 0; i < iterations; i++) {
        OST_TRY(ost_progress_update(progress, (double)i / iterations));
        ost_triangle_covariances(patch, &membrane->metric, space.values, work.by_triangle);
        ost_loop_run(&(ost_loop){
            .body = fit_rotations, .context = &work, .count = patch->count, .grain = GRAIN});
        ost_rotation_loads(membrane, work.rotations, loads);
        ost_improve_polyharmonic(membrane, loads, &space);
    }
    for (int32_t m = 0; m < patch->free_count; m++)
        displacements[patch->node[m]] = space.values[m];
    return OST_OK;
}
