/* Moves the attachments with their carriers. */
#include "base/pool.h"
#include "deform/arap.h"
#include "deform/attachments.h"

typedef struct {
    const ost_attachments *attachments;
    bool rotates;
    ost_vec4 *field;
    const ost_patch *support;
    ost_mat3 *covariances; /* By free member of `support`. */
    ost_mat3 *rotations;   /* By member of the followers' patch. */
    ost_vec4 *loads;
} move_work;

/* Makes `support` the current support patch. Its covariances are a temporary
 * that is left in `work`. */
static ost_status measure_support(move_work *work, const ost_support_patch *support,
                                  ost_memory *memory)
{
    const ost_patch *patch = work->support = &support->patch;
    if (!work->rotates)
        return OST_OK;
    ost_vec4 *displacements = OST_TEMP(memory, ost_vec4, patch->count);
    ost_mat3 *by_triangle = OST_TEMP(memory, ost_mat3, patch->triangle_count);
    work->covariances = OST_TEMP(memory, ost_mat3, patch->free_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < patch->count; m++)
        displacements[m] = work->field[patch->node[m]];
    ost_triangle_covariances(patch, &support->metric, displacements, by_triangle);
    for (int32_t m = 0; m < patch->free_count; m++)
        work->covariances[m] = ost_covariance_around(patch, by_triangle, m);
    return OST_OK;
}

/* The carrier's rotation at a surface point. The corners' covariances are blended, so that the
 * rotation does not jump from one triangle to the next. */
static ost_mat3 rotation_at(const move_work *work, const ost_surface_point *surface_point)
{
    ost_mat3 sum = {0}, rotation = ost_mat3_identity();
    if (!work->rotates)
        return rotation;
    for (int k = 0; k < 3; k++)
        sum = ost_mat3_add(&sum,
                           &work->covariances[work->support->of_node[surface_point->triangle.v[k]]],
                           surface_point->barycentric[k]);
    ost_fit_rotation(&sum, &rotation);
    return rotation;
}

static ost_vec4 value_at(const move_work *work, const ost_surface_point *surface_point,
                         const ost_mat3 *rotation)
{
    ost_vec4 value = ost_vec4_of(
        ost_sub(ost_mat3_apply(rotation, surface_point->offset), surface_point->offset));
    for (int k = 0; k < 3; k++)
        value = ost_vec4_add(value, work->field[surface_point->triangle.v[k]],
                             surface_point->barycentric[k]);
    return value;
}

static ost_vec4 value_of_sample(const move_work *work, const ost_weighted_sample *sample)
{
    const ost_surface_point *surface_point =
        &work->attachments->sample_points[sample - work->attachments->samples];
    ost_mat3 rotation = rotation_at(work, surface_point);
    return value_at(work, surface_point, &rotation);
}

static void rotate_followers(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const move_work *work = context;
    for (int64_t m = begin; m < end; m++)
        work->rotations[m] = m < work->attachments->patch.free_count
                                 ? rotation_at(work, &work->attachments->surface_points[m])
                                 : ost_mat3_identity();
}

/* A screened Poisson solve: a spring draws each follower along with its surface point, the harder
 * the nearer that point is, while the Laplacian keeps the shell's shape. So a skirt does not split
 * where the nearest point jumps from leg to leg. */
static ost_status move_followers(move_work *work, ost_memory *memory)
{
    const ost_attachments *attachments = work->attachments;
    ost_polyharmonic_space space;
    work->rotations = OST_TEMP(memory, ost_mat3, attachments->patch.count);
    work->loads = OST_TEMP(memory, ost_vec4, attachments->patch.free_count);
    OST_TRY(ost_reserve_polyharmonic(&attachments->membrane, &space, memory));
    OST_TRY(measure_support(work, &attachments->follower_support, memory));
    ost_loop_run(&(ost_loop){.body = rotate_followers,
                             .context = work,
                             .count = attachments->patch.count,
                             .grain = 2048});
    if (work->rotates)
        ost_rotation_loads(&attachments->membrane, work->rotations, work->loads);
    for (int32_t m = 0; m < attachments->patch.free_count; m++) {
        space.values[m] = value_at(work, &attachments->surface_points[m], &work->rotations[m]);
        work->loads[m] =
            ost_vec4_add(work->loads[m], space.values[m], ost_spring(&attachments->membrane, m));
    }
    ost_improve_polyharmonic(&attachments->membrane, work->loads, &space);
    for (int32_t m = 0; m < attachments->patch.free_count; m++)
        work->field[attachments->patch.node[m]] = space.values[m];
    return OST_OK;
}

/* Moves each rigid shell by the weighted Procrustes fit of its samples to the places where their
 * surface points would take them. */
static void move_rigid_shells(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const move_work *work = context;
    const ost_attachments *attachments = work->attachments;
    const ost_vec3 *points = attachments->surface->points;
    for (int64_t r = begin; r < end; r++) {
        const ost_weighted_sample *first = attachments->samples + attachments->first_sample[r];
        const ost_weighted_sample *last = attachments->samples + attachments->first_sample[r + 1];
        ost_vec3 centroid = {0, 0, 0};
        for (const ost_weighted_sample *sample = first; sample < last; sample++)
            centroid = ost_add_scaled(centroid, points[sample->slot], sample->weight);

        ost_vec4 mean = {{0}}, base = value_of_sample(work, first);
        ost_mat3 covariance = {0},
                 rotation =
                     rotation_at(work, &attachments->sample_points[attachments->first_sample[r]]);
        for (const ost_weighted_sample *sample = first; sample < last; sample++) {
            ost_vec4 value = value_of_sample(work, sample);
            ost_vec3 offset = ost_sub(points[sample->slot], centroid);
            mean = ost_vec4_add(mean, value, sample->weight);
            ost_add_pair(&covariance, ost_scale(offset, sample->weight),
                         ost_add(offset, ost_vec4_xyz(ost_vec4_add(value, base, -1))));
        }
        if (work->rotates)
            ost_fit_rotation(&covariance, &rotation);
        for (int32_t i = attachments->rigid_nodes.starts[r];
             i < attachments->rigid_nodes.starts[r + 1]; i++) {
            int32_t node = attachments->rigid_nodes.items[i];
            ost_vec3 offset = ost_sub(points[node], centroid);
            work->field[node] = ost_vec4_add(
                mean, ost_vec4_of(ost_sub(ost_mat3_apply(&rotation, offset), offset)), 1);
        }
    }
}

ost_status ost_move_attachments(const ost_attachments *attachments, bool rotates, ost_vec4 *field,
                                ost_memory *memory)
{
    move_work work = {.attachments = attachments, .rotates = rotates, .field = field};
    if (attachments->patch.free_count > 0)
        OST_TRY(move_followers(&work, memory));
    OST_TRY(measure_support(&work, &attachments->sample_support, memory));
    ost_loop_run(&(ost_loop){.body = move_rigid_shells,
                             .context = &work,
                             .count = attachments->rigid_count,
                             .grain = 64});
    for (int32_t i = attachments->first_sample[attachments->rigid_count];
         i < attachments->sample_count; i++)
        field[attachments->samples[i].slot] = value_of_sample(&work, &attachments->samples[i]);
    return OST_OK;
}
