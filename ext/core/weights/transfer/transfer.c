#include "weights/transfer/transfer.h"

#include <string.h>

#include "base/pool.h"
#include "geom/normals.h"
#include "geom/shells.h"
#include "geom/surface_point.h"
#include "weights/edit/edit.h"
#include "weights/transfer/accessories.h"
#include "weights/transfer/inpaint.h"
#include "weights/transfer/layers.h"
#include "weights/transfer/steps.h"

/* The next four lengths are in the source's frame, where 0.01 is 1.4 cm on a human. */
static const double DEFAULT_DISTANCE = 0.05;
static const double LINING = 0.03; /* The greatest thickness of lined cloth. */
static const double SNUG = 0.005;  /* A node this near to its match copies it exactly. */
/* A shell is loose if most of its nodes are farther than this from the source. */
static const double LOOSE = 0.01;
/* The source still guides loose cloth out to these multiples of the greatest distance and angle of
 * a match. */
static const double GUIDING_DISTANCE = 4, GUIDING_ANGLE = 2.5;
enum { MOST_TURNS = 4 };

typedef struct {
    const ost_transfer_problem *problem;
    ost_surface source, target;
    ost_node_weights source_rows, rows;
    ost_bvh source_bvh, target_bvh;
    ost_shell *shells;        /* The target's shells. */
    double scale;             /* The scale from the target's frame to the source's. */
    ost_vec3 *source_normals; /* By node of the source: its outward normal. */
    /* By node of the target: its normal, the source's normal under it, and a point behind it. */
    ost_vec3 *normals, *normals_under, *inside;
    ost_surface_point *nearest; /* By node of the target: the nearest point on the source. */
    /* By node of the target: its distance to the source, in the source's frame. */
    double *gaps;
    bool *matched, *snug, *guided; /* By node of the target, as inpaint.h defines them. */
    bool *loose;                   /* By shell of the target: it is loose cloth. */
    ost_memory *memory;
} transfer_work;

static ost_vec3 normal_at(const transfer_work *job, const ost_surface_point *point)
{
    ost_vec3 sum = {0, 0, 0};
    for (int k = 0; k < 3; k++)
        sum = ost_add_scaled(sum, job->source_normals[point->triangle.v[k]], point->barycentric[k]);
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

static ost_status drop_unweighted_triangles(transfer_work *job)
{
    ost_bvh *bvh = &job->source_bvh;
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

static ost_status read_source(transfer_work *job, ost_error *error)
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
    OST_TRY(build_all(source, &job->source_bvh, job->memory));
    return drop_unweighted_triangles(job);
}

/* Builds the target's surface in a frame of the source's scale, so that what counts as touching
 * does not depend on how much is worn. The scale is clamped
 * where the two sizes are absurdly far apart. */
static ost_status read_target(transfer_work *job)
{
    ost_surface *target = &job->target;
    OST_TRY(ost_build_surface(&job->problem->target, target, job->memory));
    double factor = ost_clamp(target->unit / job->source.unit, 1e-3, 10);
    for (int32_t n = 0; n < target->node_count; n++)
        target->points[n] = ost_scale(target->points[n], factor);
    target->unit /= factor;
    job->scale = target->unit / job->source.unit;
    return OST_OK;
}

/* Returns the point of the source that is nearest to `point`, which is in the target's frame. */
static ost_surface_point nearest_on_source(const transfer_work *job, ost_vec3 point)
{
    point = ost_add_scaled(job->target.origin, point, job->target.unit);
    return ost_nearest_surface_point(&job->source_bvh, ost_to_surface_frame(&job->source, point));
}

static void find_nearest(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const transfer_work *job = context;
    for (int64_t n = begin; n < end; n++) {
        job->nearest[n] = nearest_on_source(job, job->target.points[n]);
        job->gaps[n] = ost_length(job->nearest[n].offset);
        job->normals_under[n] = normal_at(job, &job->nearest[n]);
        job->inside[n] = ost_sub(job->target.points[n], job->normals_under[n]);
    }
}

/* Sets `matched` and `guided`. A lining faces the body, but is matched because it has the outer
 * layer just behind it. A trouser leg that faces the other leg has no such layer. */
static void find_matches(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const transfer_work *job = context;
    const ost_transfer_problem *problem = job->problem;
    double farthest =
        problem->max_distance < 0 ? DEFAULT_DISTANCE : problem->max_distance / job->source.unit;
    double least = cos(problem->max_angle),
           least_guiding =
               ost_min(least, ost_max(cos(ost_min(GUIDING_ANGLE * problem->max_angle, OST_PI)), 0));
    for (int32_t n = (int32_t)begin; n < end; n++) {
        double facing = ost_dot(job->normals[n], job->normals_under[n]);
        ost_vec3 point = job->target.points[n];
        ost_ray behind = {point, ost_add_scaled(point, job->normals[n], -LINING / job->scale),
                          OST_ANY_GROUP, n, 0};
        if (facing < 0 && ost_ray_is_blocked(&job->target_bvh, &behind))
            facing = -facing;
        job->matched[n] = job->gaps[n] <= farthest && facing >= least - 1e-9;
        job->guided[n] =
            job->matched[n] || (job->loose[job->target.shell[n]] && facing >= least_guiding &&
                                job->gaps[n] <= GUIDING_DISTANCE * farthest);
    }
}

/* Matches each node of the target to the source. The job's `inside` is a temporary. */
static ost_status match(transfer_work *job, ost_progress *progress)
{
    int32_t count = job->target.node_count;
    job->nearest = OST_KEEP(job->memory, ost_surface_point, count);
    job->gaps = OST_KEEP(job->memory, double, count);
    job->matched = OST_KEEP(job->memory, bool, count);
    job->guided = OST_KEEP(job->memory, bool, count);
    job->loose = OST_KEEP(job->memory, bool, job->target.shell_count);
    int32_t *looseness = OST_TEMP(job->memory, int32_t, job->target.shell_count);
    job->inside = OST_TEMP(job->memory, ost_vec3, count);
    job->normals = OST_KEEP(job->memory, ost_vec3, count);
    job->normals_under = OST_KEEP(job->memory, ost_vec3, count);
    job->snug = OST_KEEP(job->memory, bool, count);
    OST_TRY(ost_measure_shells(&job->target, &job->shells, job->memory));
    OST_TRY(build_all(&job->target, &job->target_bvh, job->memory));
    job->target_bvh.groups = job->target.shell;
    OST_TRY(ost_loop_run_with_progress(
        &(ost_loop){.body = find_nearest, .context = job, .count = count, .grain = 512}, progress));
    for (int32_t n = 0; n < count; n++) {
        int32_t shell = job->target.shell[n];
        looseness[shell] += job->gaps[n] > LOOSE ? 1 : -1;
        job->loose[shell] = looseness[shell] > 0;
    }
    OST_TRY(ost_outward_normals(&job->target, job->inside, job->normals, job->memory));
    ost_loop_run(&(ost_loop){.body = find_matches, .context = job, .count = count, .grain = 512});
    return OST_OK;
}

static void append_surface_point(const transfer_work *job, const ost_surface_point *point,
                                 int32_t place, ost_entries *entries)
{
    for (int k = 0; k < 3; k++)
        ost_append_row(entries, place, ost_row_of(&job->source_rows, point->triangle.v[k]),
                       point->barycentric[k]);
}

static ost_status copy_nearest(transfer_work *job)
{
    ost_entries entries;
    int64_t most = 0;
    for (int32_t n = 0; n < job->target.node_count; n++) {
        const int32_t *v = job->nearest[n].triangle.v, *counts = job->source_rows.counts;
        most += counts[v[0]] + counts[v[1]] + counts[v[2]];
    }
    OST_TRY(ost_reserve_entries(&entries, most, job->memory));
    for (int32_t n = 0; n < job->target.node_count; n++)
        append_surface_point(job, &job->nearest[n], n, &entries);
    OST_TRY(ost_gather_influences(&entries, job->target.node_count, job->source_rows.joint_count,
                                  &job->rows, job->memory));
    for (int32_t n = 0; n < job->target.node_count; n++) {
        job->rows.counts[n] = ost_thin_row(ost_row_of(&job->rows, n), 1e-6);
        job->matched[n] &= job->rows.counts[n] > 0;
        job->guided[n] &= job->rows.counts[n] > 0;
        job->snug[n] = job->matched[n] && job->gaps[n] <= SNUG;
    }
    return OST_OK;
}

static ost_status inpaint(transfer_work *job, ost_progress *progress, ost_error *error)
{
    ost_inpaint_problem problem = {&job->target, job->shells, job->matched, job->snug,
                                   job->guided,  job->gaps,   job->scale};
    return ost_inpaint_weights(&problem, &job->rows, progress, job->memory, error);
}

static ost_status limit_steps(transfer_work *job, bool *changed, ost_progress *progress)
{
    const ost_transfer_problem *problem = job->problem;
    for (int32_t n = 0; n < job->target.node_count; n++) {
        ost_row row = ost_row_of(&job->rows, n);
        ost_sort_influences(row.items, row.count);
        job->rows.counts[n] = ost_limit_row(row, problem->max_influences);
    }
    ost_step_limit limit = {&job->target, job->loose, job->scale, problem->max_step,
                            problem->max_influences};
    return ost_limit_steps(&limit, &job->rows, changed, progress, job->memory);
}

/* Limits the steps and ties the layers in turn, since limiting can part two layers, and tying them
 * can make new steps. */
static ost_status limit_and_tie(transfer_work *job, ost_progress *progress, ost_error *error)
{
    /* Close-fitting cloth has the source's own weights, so it is pinned, and the layers over it
     * move towards it. */
    bool *pinned = OST_TEMP(job->memory, bool, job->target.node_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < job->target.node_count; n++)
        pinned[n] = job->snug[n] ||
                    (job->matched[n] && job->gaps[n] <= LOOSE && !job->loose[job->target.shell[n]]);
    ost_layers layers = {&job->target, &job->target_bvh, job->normals, job->normals_under, pinned};
    bool changed = true;
    for (int turn = 0; turn < MOST_TURNS && changed; turn++) {
        OST_TRY(limit_steps(job, &changed, progress));
        if (changed || turn == 0)
            OST_TRY(ost_tie_layers(&layers, &job->rows, &changed, progress, job->memory, error));
    }
    return OST_OK;
}

static ost_status weight_accessories(transfer_work *job, ost_progress *progress, ost_error *error)
{
    bool *outside = OST_TEMP(job->memory, bool, job->target.shell_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < job->target.shell_count; s++) {
        ost_surface_point point = nearest_on_source(job, job->shells[s].middle);
        outside[s] = ost_dot(point.offset, normal_at(job, &point)) > 0;
    }
    ost_accessories accessories = {&job->target, job->shells, job->gaps, outside, job->scale};
    return ost_weight_accessories(&accessories, &job->rows, progress, job->memory, error);
}

/* Writes a row for each vertex of the target. A vertex that is on no face, or that the solve left
 * with no weight, copies the nearest point of the source. */
static ost_status write_table(transfer_work *job, ost_transfer_solution *solution)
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
        ost_surface_point point =
            node >= 0
                ? job->nearest[node]
                : ost_nearest_surface_point(&job->source_bvh,
                                            ost_to_surface_frame(&job->source, mesh->vertices[v]));
        solution->matched[v] = node >= 0 && job->matched[node];
        solution->least_gap =
            ost_min(solution->least_gap, ost_length(point.offset) * job->source.unit);
        if (node >= 0 && job->rows.counts[node] > 0)
            ost_append_row(&entries, v, ost_row_of(&job->rows, node), 1);
        else
            append_surface_point(job, &point, v, &entries);
    }
    OST_TRY(ost_gather_influences(&entries, mesh->vertex_count, job->source_rows.joint_count, &rows,
                                  job->memory));
    return ost_table_of_rows(&rows, job->problem->max_influences, &solution->weights, job->memory);
}

ost_status ost_transfer_weights(const ost_transfer_problem *problem,
                                ost_transfer_solution *solution, ost_progress *progress,
                                ost_memory *memory, ost_error *error)
{
    transfer_work job = {.problem = problem, .memory = memory};
    *solution = (ost_transfer_solution){.least_gap = INFINITY};
    OST_TRY(ost_check_mesh(&problem->source, error));
    OST_TRY(ost_check_mesh(&problem->target, error));
    OST_TRY(ost_progress_stage(progress, 0.2));
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(read_source(&job, error));
    OST_TRY(read_target(&job));
    ost_rewind_memory(memory, start);
    OST_TRY(ost_progress_stage(progress, 0.5));
    OST_TRY(match(&job, progress));
    OST_TRY(copy_nearest(&job));
    OST_TRY(ost_progress_stage(progress, 0.75));
    OST_TRY(inpaint(&job, progress, error));
    OST_TRY(ost_progress_stage(progress, 0.95));
    OST_TRY(limit_and_tie(&job, progress, error));
    OST_TRY(ost_progress_stage(progress, 1));
    OST_TRY(weight_accessories(&job, progress, error));
    OST_TRY(write_table(&job, solution));
    return ost_progress_stage(progress, 1);
}
