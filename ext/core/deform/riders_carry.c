/* Moves the riders with their seats. */
#include "base/pool.h"
#include "deform/arap.h"
#include "deform/riders.h"

typedef struct {
    const ost_riders *riders;
    bool turning;
    ost_quad *field;
    const ost_patch *bench;
    ost_mat3 *covariances; /* By free member of the bench. */
    ost_mat3 *rotations;   /* By member of the followers' patch. */
    ost_quad *loads;
} carrying;

static ost_status read_bench(carrying *job, const ost_bench *bench, ost_memory *memory)
{
    const ost_patch *patch = job->bench = &bench->patch;
    if (!job->turning)
        return OST_OK;
    ost_quad *moves = OST_TEMP(memory, ost_quad, patch->count);
    ost_mat3 *by_triangle = OST_TEMP(memory, ost_mat3, patch->triangle_count);
    job->covariances = OST_TEMP(memory, ost_mat3, patch->free_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < patch->count; m++)
        moves[m] = job->field[patch->node[m]];
    ost_compare_triangles(patch, &bench->metric, moves, by_triangle);
    for (int32_t m = 0; m < patch->free_count; m++)
        job->covariances[m] = ost_covariance_around(patch, by_triangle, m);
    return OST_OK;
}

/* Blended from the corners, so that it does not jump from one triangle to the next. */
static ost_mat3 rotation_of(const carrying *job, const ost_surface_point *seat)
{
    ost_mat3 sum = {0}, rotation = ost_mat3_identity();
    if (!job->turning)
        return rotation;
    for (int k = 0; k < 3; k++)
        sum = ost_mat3_add(&sum, &job->covariances[job->bench->of_node[seat->triangle.v[k]]],
                           seat->barycentric[k]);
    ost_fit_rotation(&sum, &rotation);
    return rotation;
}

static ost_quad value_at(const carrying *job, const ost_surface_point *seat,
                         const ost_mat3 *rotation)
{
    ost_quad value = ost_quad_of(ost_sub(ost_mat3_apply(rotation, seat->offset), seat->offset));
    for (int k = 0; k < 3; k++)
        value = ost_quad_add(value, job->field[seat->triangle.v[k]], seat->barycentric[k]);
    return value;
}

static ost_quad value_of(const carrying *job, const ost_passenger *passenger)
{
    const ost_surface_point *seat = &job->riders->sample_seats[passenger - job->riders->samples];
    ost_mat3 rotation = rotation_of(job, seat);
    return value_at(job, seat, &rotation);
}

static void turn_followers(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const carrying *job = context;
    for (int64_t m = begin; m < end; m++)
        job->rotations[m] = m < job->riders->patch.free_count
                                ? rotation_of(job, &job->riders->seats[m])
                                : ost_mat3_identity();
}

/* Each follower is drawn to its seat, the harder the nearer that is, while its shell tries to keep
 * its shape. So a skirt does not split where the nearest point jumps from leg to leg. */
static ost_status carry_followers(carrying *job, ost_memory *memory)
{
    const ost_riders *riders = job->riders;
    ost_polyharmonic_space space;
    job->rotations = OST_TEMP(memory, ost_mat3, riders->patch.count);
    job->loads = OST_TEMP(memory, ost_quad, riders->patch.free_count);
    OST_TRY(ost_reserve_polyharmonic(&riders->membrane, &space, memory));
    OST_TRY(read_bench(job, &riders->followers_bench, memory));
    ost_loop_run(&(ost_loop){
        .body = turn_followers, .context = job, .count = riders->patch.count, .grain = 2048});
    if (job->turning)
        ost_turning_loads(&riders->membrane, job->rotations, job->loads);
    for (int32_t m = 0; m < riders->patch.free_count; m++) {
        space.values[m] = value_at(job, &riders->seats[m], &job->rotations[m]);
        job->loads[m] =
            ost_quad_add(job->loads[m], space.values[m], ost_spring(&riders->membrane, m));
    }
    ost_improve_polyharmonic(&riders->membrane, job->loads, &space);
    for (int32_t m = 0; m < riders->patch.free_count; m++)
        job->field[riders->patch.node[m]] = space.values[m];
    return OST_OK;
}

/* By the rigid motion that best takes its samples to where their seats would put them. */
static void carry_rigid_shells(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const carrying *job = context;
    const ost_riders *riders = job->riders;
    const ost_vec3 *points = riders->surface->points;
    for (int64_t r = begin; r < end; r++) {
        const ost_passenger *first = riders->samples + riders->first_sample[r];
        const ost_passenger *last = riders->samples + riders->first_sample[r + 1];
        ost_vec3 middle = {0, 0, 0};
        for (const ost_passenger *sample = first; sample < last; sample++)
            middle = ost_add_scaled(middle, points[sample->slot], sample->weight);

        ost_quad mean = {{0}}, base = value_of(job, first);
        ost_mat3 covariance = {0},
                 rotation = rotation_of(job, &riders->sample_seats[riders->first_sample[r]]);
        for (const ost_passenger *sample = first; sample < last; sample++) {
            ost_quad value = value_of(job, sample);
            ost_vec3 arm = ost_sub(points[sample->slot], middle);
            mean = ost_quad_add(mean, value, sample->weight);
            ost_add_pair(&covariance, ost_scale(arm, sample->weight),
                         ost_add(arm, ost_quad_xyz(ost_quad_add(value, base, -1))));
        }
        if (job->turning)
            ost_fit_rotation(&covariance, &rotation);
        for (int32_t i = riders->rigid_nodes.starts[r]; i < riders->rigid_nodes.starts[r + 1];
             i++) {
            int32_t node = riders->rigid_nodes.items[i];
            ost_vec3 arm = ost_sub(points[node], middle);
            job->field[node] =
                ost_quad_add(mean, ost_quad_of(ost_sub(ost_mat3_apply(&rotation, arm), arm)), 1);
        }
    }
}

ost_status ost_carry_riders(const ost_riders *riders, bool turning, ost_quad *field,
                            ost_memory *memory)
{
    carrying job = {.riders = riders, .turning = turning, .field = field};
    if (riders->patch.free_count > 0)
        OST_TRY(carry_followers(&job, memory));
    OST_TRY(read_bench(&job, &riders->samples_bench, memory));
    ost_loop_run(&(ost_loop){
        .body = carry_rigid_shells, .context = &job, .count = riders->rigid_count, .grain = 64});
    for (int32_t i = riders->first_sample[riders->rigid_count]; i < riders->sample_count; i++)
        field[riders->samples[i].slot] = value_of(&job, &riders->samples[i]);
    return OST_OK;
}
