#include "weights/auto/table.h"

#include "base/pool.h"

typedef struct {
    const ost_solved_surface *solved;
    const ost_weights *table;
    ost_influence *workspace; /* By worker: room for a fresh row, and then for a merged one. */
    int64_t longest_fresh, workspace_size;
} table_work;

/* Finds the triangle nearest to the point, and returns its nearest corner. */
static int32_t nearest_node(const ost_bvh *bvh, ost_vec3 point)
{
    const int32_t *corners = bvh->triangles[ost_nearest_point(bvh, point).triangle].v;
    int32_t best = corners[0];
    for (int k = 1; k < 3; k++) {
        if (ost_distance(bvh->points[corners[k]], point) < ost_distance(bvh->points[best], point))
            best = corners[k];
    }
    return best;
}

/* Fills the row with the nearest bone that is not locked on the vertex's mesh. Returns 1. */
static int32_t nearest_bone_row(const ost_solved_surface *solved, int32_t vertex,
                                ost_influence *row)
{
    const ost_weights_problem *problem = solved->problem;
    const bool *barred = solved->constraints->bars.barred;
    if (barred)
        barred += (int64_t)problem->existing.mesh[vertex] * solved->bones->count;
    ost_vec3 point = ost_to_surface_frame(solved->surface, problem->mesh.vertices[vertex]);
    *row = (ost_influence){solved->bones->joint[ost_nearest_bone(solved->bones, barred, point)], 1};
    return 1;
}

/* Whether all of the row's joints are locked on the vertex's mesh. That can be so where the mesh is
 * welded or tied to another, which has other locks. */
static bool is_wholly_locked(const ost_existing *existing, int32_t vertex, ost_row row)
{
    const uint8_t *roles =
        existing->roles + (int64_t)existing->mesh[vertex] * existing->table.joint_count;
    for (int32_t i = 0; i < row.count; i++) {
        if (roles[row.items[i].joint] != OST_EXISTING_LOCKED)
            return false;
    }
    return true;
}

/* Gets a vertex's newly solved row, either by filling `*row` or by pointing it at a node's row.
 * Returns the row's length. */
static int32_t fresh_row(const ost_solved_surface *solved, int32_t vertex, ost_influence **row)
{
    const ost_surface *surface = solved->surface;
    const ost_existing *existing = &solved->problem->existing;
    int32_t node = surface->node[vertex];
    if (node < 0) {
        if (surface->node_count == 0)
            return nearest_bone_row(solved, vertex, *row);
        ost_vec3 point = ost_to_surface_frame(surface, solved->problem->mesh.vertices[vertex]);
        node = nearest_node(solved->bvh, point);
        node = solved->bvh_nodes ? solved->bvh_nodes[node] : node;
    }
    if (solved->constraints->fixed && solved->constraints->fixed[node])
        return ost_existing_row(existing, solved->constraints->anchor[node], *row);
    *row = solved->weights->items + solved->weights->starts[node];
    return solved->weights->counts[node];
}

static void write_rows(void *context, int64_t begin, int64_t end, int worker)
{
    const table_work *job = context;
    const ost_weights_problem *problem = job->solved->problem;
    const ost_weights *table = job->table;
    ost_influence *workspace = job->workspace + worker * job->workspace_size;
    for (int32_t v = (int32_t)begin; v < end; v++) {
        ost_influence *row = workspace, *merged = workspace + job->longest_fresh;
        int32_t count = fresh_row(job->solved, v, &row);
        if (problem->existing.mesh_count == 0) {
            ost_store_row(row, count, table, v);
            continue;
        }
        if (is_wholly_locked(&problem->existing, v, (ost_row){row, count}))
            count = nearest_bone_row(job->solved, v, row = workspace);
        count = ost_merge_row(&problem->existing, v, row, count, problem->max_influences, merged);
        for (int32_t i = 0; i < count; i++) {
            table->joints[(int64_t)v * table->width + i] = merged[i].joint;
            table->values[(int64_t)v * table->width + i] = merged[i].value;
        }
    }
}

ost_status ost_write_table(const ost_solved_surface *solved, ost_weights *table,
                           ost_progress *progress, ost_memory *memory)
{
    const ost_weights_problem *problem = solved->problem;
    int32_t old_width = problem->existing.mesh_count ? problem->existing.table.width : 0;
    const ost_node_weights *rows = solved->weights;
    for (int32_t n = 0; n < rows->node_count; n++)
        rows->counts[n] = ost_limit_row(ost_row_of(rows, n), problem->max_influences);
    int32_t longest = ost_longest_row(rows), count = problem->mesh.vertex_count;
    longest = old_width > longest ? old_width : longest;
    int32_t width = (problem->max_influences > 0 ? problem->max_influences : longest) + old_width;

    table_work job = {solved, table, NULL, longest, 2 * ((int64_t)longest + old_width)};
    ost_loop loop = {.body = write_rows, .context = &job, .count = count, .grain = 4096};
    loop.worker_limit = ost_thread_count();
    job.workspace = OST_TEMP(memory, ost_influence, loop.worker_limit * job.workspace_size);
    *table = (ost_weights){
        .vertex_count = count,
        .width = width,
        .joint_count = problem->skeleton.count,
        .joints = OST_KEEP(memory, int32_t, (int64_t)count *width),
        .values = OST_KEEP(memory, float, (int64_t)count *width),
    };
    if (memory->failed)
        return OST_NO_MEMORY;
    return ost_loop_run_with_progress(&loop, progress);
}
