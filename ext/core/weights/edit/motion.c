#include "weights/edit/motion.h"

#include <string.h>

#include "base/check.h"
#include "base/pool.h"
#include "weights/edit/edit.h"
#include "weights/edit/motion_layers.h"
#include "weights/edit/motion_rigid.h"

/* One joint's fault in one pose is reported if it covers LEAST_NODES and LEAST_AREA. A fault that
 * is slight at every node needs WIDE_AREA. */
enum { LEAST_NODES = 3 };
static const double LEAST_AREA = 5e-5, WIDE_AREA = 2e-3;

typedef struct {
    int32_t nodes;
    double area;
    bool severe; /* Some node's fault is more than slight. */
} extent;

typedef struct {
    ost_moving_skin skin;
    ost_probes probes;
    ost_rigid_parts rigid_parts;
    bool *solid_shells;
    int32_t vertex_count;
} motion_work;

static ost_status check_input(const ost_motion_check *check, int32_t joint_count, ost_error *error)
{
    OST_TRY(ost_check_finite("matrices", (const double *)check->matrices,
                             (int64_t)check->pose_count * joint_count, 16, error));
    OST_TRY(ost_check_finite("up", (const double *)&check->up, 1, 3, error));
    OST_TRY(ost_check_finite("skull_axis", (const double *)&check->skull_axis, 1, 3, error));
    if (check->head != -1)
        OST_TRY(ost_check_indices("head", &check->head, 1, 1, joint_count, "joints", error));
    for (int32_t j = 0; j < joint_count; j++)
        OST_TRY(ost_check_indices("parts", &(int32_t){check->parts[j]}, 1, 1, OST_PARTS, "parts",
                                  error));
    return OST_OK;
}

/* Allocates and measures what all poses share. The skin's `corners` is a temporary of `memory`. */
static ost_status prepare_skin(ost_moving_skin *skin, ost_memory *memory)
{
    const ost_surface *surface = &skin->surface;
    skin->areas = OST_KEEP(memory, double, surface->node_count);
    skin->pivots = OST_KEEP(memory, ost_vec3, skin->skeleton->count);
    skin->matrices = OST_KEEP(memory, ost_mat4, skin->skeleton->count);
    skin->posed = OST_KEEP(memory, ost_vec3, surface->node_count);
    skin->faults = OST_KEEP(memory, ost_node_fault, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        double doubled =
            ost_length(ost_triangle_area_vector(surface->points, surface->triangles[t]));
        for (int k = 0; k < 3; k++)
            skin->areas[surface->triangles[t].v[k]] += doubled / 6;
    }
    for (int32_t n = 0; n < surface->node_count; n++)
        ost_sort_influences(ost_row_of(&skin->rows, n).items, skin->rows.counts[n]);
    for (int32_t j = 0; j < skin->skeleton->count; j++)
        skin->pivots[j] = ost_to_surface_frame(surface, skin->skeleton->heads[j]);
    return ost_group_by_key((const int32_t *)surface->triangles, NULL, 3 * surface->triangle_count,
                            surface->node_count, &skin->corners, memory);
}

static void move_nodes(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const ost_moving_skin *skin = context;
    for (int32_t n = (int32_t)begin; n < end; n++) {
        skin->posed[n] = ost_confine(ost_skin_like_node(skin, n, skin->surface.points[n]), 1e15);
        skin->faults[n] = (ost_node_fault){0};
    }
}

static void take_pose(ost_moving_skin *skin, int32_t pose)
{
    const ost_mat4 *given = skin->check->matrices + (int64_t)pose * skin->skeleton->count;
    for (int32_t j = 0; j < skin->skeleton->count; j++) {
        ost_vec3 origin = ost_mat4_point(&given[j], skin->surface.origin);
        skin->matrices[j] = ost_mat4_from_columns(
            ost_mat4_column(&given[j], 0), ost_mat4_column(&given[j], 1),
            ost_mat4_column(&given[j], 2), ost_to_surface_frame(&skin->surface, origin));
    }
    ost_loop_run(&(ost_loop){
        .body = move_nodes, .context = skin, .count = skin->surface.node_count, .grain = 4096});
}

static bool is_notable(extent own)
{
    return own.nodes >= LEAST_NODES && own.area >= (own.severe ? LEAST_AREA : WIDE_AREA);
}

/* Copies the nodes' faults into the results by vertex and by joint, leaving out faults that cover
 * too little. */
static ost_status report_faults(const motion_work *work, int32_t pose, ost_memory *memory)
{
    const ost_moving_skin *skin = &work->skin;
    int64_t joint_count = skin->skeleton->count;
    extent *extents = OST_TEMP(memory, extent, OST_MOTION_FAULTS * joint_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < skin->surface.node_count; n++) {
        extent *own = &extents[skin->faults[n].kind * joint_count + skin->faults[n].joint];
        if (skin->faults[n].size > 0)
            own->nodes++, own->area += skin->areas[n], own->severe |= !skin->faults[n].slight;
    }
    double *worst = skin->check->worst + (int64_t)pose * OST_MOTION_FAULTS * joint_count;
    uint8_t *faults = skin->check->faults + (int64_t)pose * work->vertex_count;
    for (int32_t v = 0; v < work->vertex_count; v++) {
        if (skin->surface.node[v] < 0)
            continue;
        ost_node_fault fault = skin->faults[skin->surface.node[v]];
        int64_t at = fault.kind * joint_count + fault.joint;
        if (fault.size > 0 && is_notable(extents[at])) {
            faults[v] = (uint8_t)(1 << fault.kind);
            worst[at] = ost_max(worst[at], fault.size * skin->surface.unit);
        }
    }
    return OST_OK;
}

static ost_status check_pose(motion_work *work, int32_t pose, ost_memory *memory)
{
    take_pose(&work->skin, pose);
    OST_TRY(ost_check_layers(&work->skin, &work->probes, work->solid_shells, memory));
    OST_TRY(ost_check_rigid_parts(&work->skin, &work->rigid_parts, memory));
    return report_faults(work, pose, memory);
}

ost_status ost_check_motion(const ost_mesh *mesh, const ost_weights *weights,
                            const ost_skeleton *skeleton, const ost_motion_check *check,
                            ost_progress *progress, ost_memory *memory, ost_error *error)
{
    motion_work work = {.skin = {.check = check, .skeleton = skeleton},
                        .vertex_count = mesh->vertex_count};
    ost_moving_skin *skin = &work.skin;
    int32_t *order;
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(ost_check_skeleton(skeleton, &order, memory, error));
    OST_TRY(check_input(check, skeleton->count, error));
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(ost_build_surface(mesh, &skin->surface, memory));
    OST_TRY(ost_rows_of_nodes(&skin->surface, weights, NULL, &skin->rows, memory, error));
    if (skin->surface.node_count == 0)
        return OST_OK;
    ost_rewind_memory(memory, start);

    OST_TRY(prepare_skin(skin, memory));
    OST_TRY(ost_place_probes(skin, &work.probes, memory));
    OST_TRY(ost_find_solid_shells(skin, &work.solid_shells, memory));
    OST_TRY(ost_find_rigid_parts(skin, &work.rigid_parts, memory));
    OST_TRY(ost_progress_stage(progress, 1));
    for (int32_t pose = 0; pose < check->pose_count; pose++) {
        ost_memory for_pose = {0};
        ost_status status = check_pose(&work, pose, &for_pose);
        ost_memory_release(&for_pose);
        OST_TRY(status);
        OST_TRY(ost_progress_update(progress, (pose + 1.0) / check->pose_count));
    }
    return OST_OK;
}
