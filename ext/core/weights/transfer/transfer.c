#include "weights/transfer/transfer.h"

#include <string.h>

#include "base/pool.h"
#include "geom/normals.h"
#include "geom/shells.h"
#include "geom/surface_point.h"
#include "weights/edit/edit.h"
#include "weights/follow.h"
#include "weights/transfer/inpaint.h"

/* All in the source's frame, where 0.01 is 1.4 cm on a human. */
static const double DEFAULT_DISTANCE = 0.05;
static const double LINING = 0.03; /* The thickest cloth. */
static const double SMALL = 0.05;  /* The radius of a button or a buckle. */

typedef struct {
    const ost_transfer_problem *problem;
    ost_surface source, target;
    ost_node_weights source_rows, rows;
    ost_bvh seating, cloth;
    ost_shell *shells; /* Of the target. */
    double scale;      /* From the target's frame to the source's. */
    ost_vec3 *source_normals, *normals, *inside;
    ost_surface_point *seats;
    bool *matched;
    ost_memory *memory;
} transferring;

static ost_vec3 normal_at(const transferring *job, const ost_surface_point *seat)
{
    ost_vec3 sum = {0, 0, 0};
    for (int k = 0; k < 3; k++)
        sum = ost_add_scaled(sum, job->source_normals[seat->triangle.v[k]], seat->barycentric[k]);
    return ost_normalize(sum);
}

static ost_status build_all(const ost_surface *surface, ost_bvh *bvh, ost_memory *memory)
{
    bool *all = OST_TEMP(memory, bool, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    memset(all, true, (size_t)surface->shell_count);
    return ost_build_shell_bvh(surface, all, bvh, memory);
}

static ost_status leave_out_the_unweighted(transferring *job)
{
    ost_bvh *bvh = &job->seating;
    ost_triangle *kept = OST_KEEP(job->memory, ost_triangle, bvh->triangle_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    int32_t count = 0;
    for (int32_t t = 0; t < bvh->triangle_count; t++) {
        const int32_t *v = bvh->triangles[t].v, *counts = job->source_rows.counts;
        if (counts[v[0]] && counts[v[1]] && counts[v[2]])
            kept[count++] = bvh->triangles[t];
    }
    if (count == 0 || count == bvh->triangle_count)
        return OST_OK;
    bvh->triangles = kept, bvh->triangle_count = count;
    return ost_build_bvh(bvh, job->memory);
}

static ost_status read_source(transferring *job, ost_error *error)
{
    ost_surface *source = &job->source;
    ost_shell *shells;
    OST_TRY(ost_build_surface(&job->problem->source, source, job->memory));
    if (source->node_count == 0)
        return OST_REJECT(error, "the source mesh has no face to take weights from");
    OST_TRY(ost_rows_of_nodes(source, &job->problem->weights, NULL, &job->source_rows, job->memory,
                              error));
    if (ost_count_influences(&job->source_rows) == 0)
        return OST_REJECT(error, "the source mesh has no weights");
    ost_vec3 *inside = OST_TEMP(job->memory, ost_vec3, source->node_count);
    job->source_normals = OST_KEEP(job->memory, ost_vec3, source->node_count);
    OST_TRY(ost_measure_shells(source, &shells, job->memory));
    for (int32_t n = 0; n < source->node_count; n++)
        inside[n] = shells[source->shell[n]].middle;
    OST_TRY(ost_outward_normals(source, inside, job->source_normals, job->memory));
    OST_TRY(build_all(source, &job->seating, job->memory));
    return leave_out_the_unweighted(job);
}

static void find_seats(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const transferring *job = context;
    for (int64_t n = begin; n < end; n++) {
        ost_vec3 point =
            ost_add_scaled(job->target.origin, job->target.points[n], job->target.unit);
        job->seats[n] =
            ost_nearest_surface_point(&job->seating, ost_to_surface_frame(&job->source, point));
        job->inside[n] = ost_sub(job->target.points[n], normal_at(job, &job->seats[n]));
    }
}

/* A lining faces the body, but has the outer layer just behind it. A trouser leg that faces the
 * other leg has not. */
static void find_matches(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const transferring *job = context;
    const ost_transfer_problem *problem = job->problem;
    double farthest =
        problem->max_distance < 0 ? DEFAULT_DISTANCE : problem->max_distance / job->source.unit;
    for (int32_t n = (int32_t)begin; n < end; n++) {
        double facing = ost_dot(job->normals[n], normal_at(job, &job->seats[n])),
               least = cos(problem->max_angle);
        ost_vec3 point = job->target.points[n];
        ost_ray behind = {point, ost_add_scaled(point, job->normals[n], -LINING / job->scale),
                          OST_ANY_GROUP, n, 0};
        job->matched[n] = ost_length(job->seats[n].offset) <= farthest &&
                          (facing >= least - 1e-9 ||
                           (-facing >= least && ost_ray_is_blocked(&job->cloth, &behind)));
    }
}

static ost_status match(transferring *job, ost_progress *progress)
{
    int32_t count = job->target.node_count;
    job->seats = OST_KEEP(job->memory, ost_surface_point, count);
    job->matched = OST_KEEP(job->memory, bool, count);
    job->inside = OST_TEMP(job->memory, ost_vec3, count);
    job->normals = OST_TEMP(job->memory, ost_vec3, count);
    OST_TRY(ost_measure_shells(&job->target, &job->shells, job->memory));
    OST_TRY(build_all(&job->target, &job->cloth, job->memory));
    OST_TRY(ost_loop_run_with_progress(
        &(ost_loop){.body = find_seats, .context = job, .count = count, .grain = 512}, progress));
    OST_TRY(ost_outward_normals(&job->target, job->inside, job->normals, job->memory));
    ost_loop_run(&(ost_loop){.body = find_matches, .context = job, .count = count, .grain = 512});
    return OST_OK;
}

static void append_seat(const transferring *job, const ost_surface_point *seat, int32_t place,
                        ost_entries *entries)
{
    for (int k = 0; k < 3; k++)
        ost_append_row(entries, place, ost_row_of(&job->source_rows, seat->triangle.v[k]),
                       seat->barycentric[k]);
}

static ost_status copy_nearest(transferring *job)
{
    ost_entries entries;
    int64_t most = 0;
    for (int32_t n = 0; n < job->target.node_count; n++) {
        const int32_t *v = job->seats[n].triangle.v, *counts = job->source_rows.counts;
        most += counts[v[0]] + counts[v[1]] + counts[v[2]];
    }
    OST_TRY(ost_reserve_entries(&entries, most, job->memory));
    for (int32_t n = 0; n < job->target.node_count; n++)
        append_seat(job, &job->seats[n], n, &entries);
    OST_TRY(ost_gather_influences(&entries, job->target.node_count, job->source_rows.joint_count,
                                  &job->rows, job->memory));
    for (int32_t n = 0; n < job->target.node_count; n++) {
        job->rows.counts[n] = ost_thin_row(ost_row_of(&job->rows, n), 1e-6);
        job->matched[n] &= job->rows.counts[n] > 0;
    }
    return OST_OK;
}

static ost_status fill_in(transferring *job, ost_progress *progress, ost_error *error)
{
    double *gaps = OST_KEEP(job->memory, double, job->target.node_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < job->target.node_count; n++)
        gaps[n] = ost_length(job->seats[n].offset);
    ost_inpainting inpainting = {&job->target,
                                 job->shells,
                                 job->matched,
                                 gaps,
                                 job->scale,
                                 job->problem->max_step,
                                 job->problem->max_influences};
    return ost_inpaint_weights(&inpainting, &job->rows, progress, job->memory, error);
}

/* A small shell that is nearer to the cloth than to the source goes with the cloth. */
static ost_status sew_on_buttons(transferring *job, ost_progress *progress, ost_error *error)
{
    const ost_surface *target = &job->target;
    bool *large = OST_TEMP(job->memory, bool, target->shell_count),
         *rides = OST_TEMP(job->memory, bool, target->shell_count);
    uint8_t *kinds = OST_TEMP(job->memory, uint8_t, target->shell_count);
    double *balance = OST_TEMP(job->memory, double, target->shell_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    bool any = false;
    for (int32_t s = 0; s < target->shell_count; s++)
        any |= !(large[s] = job->shells[s].radius * job->scale > SMALL);
    ost_bvh cloth = {0};
    if (any)
        OST_TRY(ost_build_shell_bvh(target, large, &cloth, job->memory));
    for (int32_t n = 0; cloth.triangle_count > 0 && n < target->node_count; n++) {
        int32_t s = target->shell[n];
        if (!large[s])
            balance[s] += ost_length(job->seats[n].offset) -
                          job->scale * ost_nearest_point(&cloth, target->points[n]).distance;
        rides[s] = balance[s] > 0;
    }
    return ost_follow(&(ost_following){target, large, rides, kinds, NULL, false, NULL}, &job->rows,
                      progress, job->memory, error);
}

/* A loose vertex, or one that the solve left with nothing, copies its nearest point. */
static ost_status write_table(transferring *job, ost_transfer_solution *solution)
{
    const ost_mesh *mesh = &job->problem->target;
    ost_entries entries;
    ost_node_weights rows;
    int64_t most = 0, copied = 3 * (int64_t)ost_longest_row(&job->source_rows);
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        int32_t node = job->target.node[v];
        most += node >= 0 && job->rows.counts[node] > 0 ? job->rows.counts[node] : copied;
    }
    solution->matched = OST_KEEP(job->memory, bool, mesh->vertex_count);
    OST_TRY(ost_reserve_entries(&entries, most, job->memory));
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        int32_t node = job->target.node[v];
        ost_surface_point seat =
            node >= 0 ? job->seats[node]
                      : ost_nearest_surface_point(
                            &job->seating, ost_to_surface_frame(&job->source, mesh->vertices[v]));
        solution->matched[v] = node >= 0 && job->matched[node];
        solution->least_gap =
            ost_min(solution->least_gap, ost_length(seat.offset) * job->source.unit);
        if (node >= 0 && job->rows.counts[node] > 0)
            ost_append_row(&entries, v, ost_row_of(&job->rows, node), 1);
        else
            append_seat(job, &seat, v, &entries);
    }
    OST_TRY(ost_gather_influences(&entries, mesh->vertex_count, job->source_rows.joint_count, &rows,
                                  job->memory));
    return ost_table_of_rows(&rows, job->problem->max_influences, &solution->weights, job->memory);
}

ost_status ost_transfer_weights(const ost_transfer_problem *problem,
                                ost_transfer_solution *solution, ost_progress *progress,
                                ost_memory *memory, ost_error *error)
{
    transferring job = {.problem = problem, .memory = memory};
    *solution = (ost_transfer_solution){.least_gap = INFINITY};
    OST_TRY(ost_check_mesh(&problem->source, error));
    OST_TRY(ost_check_mesh(&problem->target, error));
    OST_TRY(ost_progress_stage(progress, 0.2));
    OST_TRY(read_source(&job, error));
    OST_TRY(ost_build_surface(&problem->target, &job.target, memory));
    job.scale = job.target.unit / job.source.unit;
    ost_memory_drop_temporaries(memory);
    OST_TRY(ost_progress_stage(progress, 0.5));
    OST_TRY(match(&job, progress));
    OST_TRY(copy_nearest(&job));
    OST_TRY(ost_progress_stage(progress, 0.9));
    OST_TRY(fill_in(&job, progress, error));
    OST_TRY(ost_progress_stage(progress, 1));
    OST_TRY(sew_on_buttons(&job, progress, error));
    OST_TRY(write_table(&job, solution));
    return ost_progress_stage(progress, 1);
}
