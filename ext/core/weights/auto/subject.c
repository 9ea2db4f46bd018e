#include "weights/auto/subject.h"

#include <string.h>

#include "base/task.h"
#include "geom/joint_pairs.h"
#include "geom/normals.h"

/* A coarse surface has about this many nodes. Shells that touch need more, for their ties to hold.
 * A surface is solved as it is unless it has LEAST_REDUCTION times as many. */
enum { NODES_OF_ONE_SHELL = 10000, NODES_OF_SEVERAL = 20000, LEAST_REDUCTION = 3 };

static int32_t coarse_size(const ost_surface *surface)
{
    return surface->shell_count > 1 ? NODES_OF_SEVERAL : NODES_OF_ONE_SHELL;
}

/* Planes this near to each other pair the same nodes, since partners may be 1e-4 apart. */
static const double SAME_PLANE = 1e-6;

/* Marks the dense surface's flipped faces, which a solve on the coarse surface cannot see. This
 * writes only `face_faults`, which coarsening does not read, so the two can run at once. */
static ost_status mark_flipped_faces(void *context, ost_memory *memory, ost_error *error)
{
    (void)error;
    ost_surface *surface = context;
    return ost_outward_normals(surface, NULL, NULL, memory);
}

static ost_status coarsen(ost_subject *subject, const ost_skeleton *skeleton, double end,
                          ost_progress *progress, ost_memory *memory, ost_error *error)
{
    const ost_surface *surface = &subject->surface;
    ost_memory_mark start = ost_mark_memory(memory);
    ost_joint_symmetry symmetry;
    OST_TRY(ost_find_joint_symmetry(skeleton, surface->unit, &symmetry, memory, error));
    if (symmetry.images) {
        subject->plane = symmetry.plane;
        subject->images = OST_KEEP(memory, int32_t, surface->node_count);
        OST_TRY(ost_pair_nodes(surface, subject->plane, subject->images, memory));
    }
    ost_rewind_memory(memory, start);
    OST_TRY(ost_progress_stage(progress, end));
    return ost_coarsen(surface, subject->images, coarse_size(surface), &subject->coarse, memory);
}

ost_status ost_prepare_subject(const ost_mesh *mesh, const ost_skeleton *skeleton, bool coarsens,
                               double end, ost_subject *subject, ost_progress *progress,
                               ost_memory *memory, ost_error *error)
{
    ost_memory_mark start = ost_mark_memory(memory);
    *subject =
        (ost_subject){.vertex_count = mesh->vertex_count, .triangle_count = mesh->triangle_count};
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(ost_progress_stage(progress, 0.5 * end));
    OST_TRY(ost_build_surface(mesh, &subject->surface, memory));
    ost_rewind_memory(memory, start);
    OST_TRY(ost_progress_stage(progress, 0.625 * end));
    if (!coarsens ||
        subject->surface.node_count <= LEAST_REDUCTION * coarse_size(&subject->surface))
        return ost_progress_stage(progress, end);

    ost_task marker = {0};
    ost_task_start(&marker, mark_flipped_faces, &subject->surface);
    ost_status status = coarsen(subject, skeleton, end, progress, memory, error);
    status = ost_task_join(&marker, status, error);
    ost_memory_release(&marker.memory);
    return status;
}

static bool is_same_plane(const ost_subject *subject, ost_plane plane)
{
    ost_plane own = subject->plane;
    return ost_length(ost_cross(own.normal, plane.normal)) < SAME_PLANE &&
           fabs(ost_dot(ost_sub(own.point, plane.point), own.normal)) <
               SAME_PLANE * subject->surface.unit;
}

ost_status ost_find_subject_sides(const ost_subject *subject, const ost_skeleton *skeleton,
                                  ost_sides *sides, ost_memory *memory, ost_error *error)
{
    const ost_surface *surface = &subject->surface;
    ost_joint_symmetry symmetry;
    OST_TRY(ost_find_joint_symmetry(skeleton, surface->unit, &symmetry, memory, error));
    *sides = (ost_sides){.joints = symmetry.images, .one_sided = symmetry.one_sided};
    if (!sides->joints)
        return OST_OK;
    sides->nodes = OST_KEEP(memory, int32_t, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    if (!subject->images || !is_same_plane(subject, symmetry.plane))
        return ost_pair_nodes(surface, symmetry.plane, sides->nodes, memory);
    memcpy(sides->nodes, subject->images, (size_t)surface->node_count * sizeof *sides->nodes);
    return OST_OK;
}
