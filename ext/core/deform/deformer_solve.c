#include "base/check.h"
#include "base/pool.h"
#include "deform/arap.h"
#include "deform/deformer.h"

/* The farthest that a handle may move, in the surface's frame. Within this distance every later
 * value stays finite, in single precision too. */
static const double MAX_DISPLACEMENT = 1e12;

static ost_vec3 target_of(const ost_deformer *self, const ost_deformation *deformation, int32_t h)
{
    if (deformation->positions)
        return deformation->positions[h];
    return ost_mat4_point(&deformation->matrices[self->groups.of_handle[h]],
                          self->vertices[self->handles.vertices[h]]);
}

static ost_status place_handles(const ost_deformer *self, const ost_deformation *deformation,
                                ost_vec4 *displacements, ost_memory *memory, ost_error *error)
{
    const ost_handles *handles = &self->handles;
    if (deformation->positions)
        OST_TRY(ost_check_finite("positions", (const double *)deformation->positions,
                                 handles->count, 3, error));
    else
        OST_TRY(ost_check_finite("matrices", (const double *)deformation->matrices,
                                 self->groups.count, 16, error));
    ost_vec3 *shifts = OST_TEMP(memory, ost_vec3, handles->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t h = 0; h < handles->count; h++) {
        ost_vec3 shift =
            ost_sub(target_of(self, deformation, h), self->vertices[handles->vertices[h]]);
        shifts[h] = ost_scale(shift, 1 / self->surface.unit);
        if (!(ost_dot(shifts[h], shifts[h]) < MAX_DISPLACEMENT * MAX_DISPLACEMENT))
            return OST_REJECT(error, "handle %d is moved by over %g times the mesh's size", h,
                              MAX_DISPLACEMENT);
    }
    return ost_move_handles(handles, shifts, displacements, error);
}

static ost_status move_surface(const ost_deformer *self, const ost_deformation *deformation,
                               ost_vec4 *displacements, ost_progress *progress, ost_memory *memory)
{
    if (deformation->matrices && self->basis.term_count > 0) {
        ost_apply_basis(&self->basis, &self->patch, &self->handles, deformation->matrices,
                        self->surface.unit, displacements);
    } else {
        ost_polyharmonic_space space;
        OST_TRY(ost_reserve_polyharmonic(&self->system, &space, memory));
        ost_fill_polyharmonic(&self->system, NULL, &space, displacements);
    }
    if (deformation->arap_iterations <= 0)
        return OST_OK;
    return ost_refine_arap(deformation->membrane, deformation->arap_iterations, displacements,
                           progress, memory);
}

/* Averages the displacements of mirror partners. The two sides of a symmetric mesh may be
 * triangulated differently, and so solve differently. */
static void make_symmetric(const ost_deformer *self, ost_vec4 *displacements)
{
    const int32_t *shell = self->surface.shell;
    ost_vec3 normal = self->handles.normal;
    for (int32_t n = 0; n < self->surface.node_count; n++) {
        int32_t partner = self->handles.partners[n];
        if (partner < n || !self->symmetric[shell[n]] || !self->symmetric[shell[partner]])
            continue;
        ost_vec3 mean = ost_lerp(ost_vec4_xyz(displacements[n]),
                                 ost_reflect(ost_vec4_xyz(displacements[partner]), normal), 0.5);
        displacements[partner] = ost_vec4_of(ost_reflect(mean, normal));
        displacements[n] = ost_vec4_of(mean);
    }
}

typedef struct {
    const ost_deformer *self;
    const ost_vec4 *displacements;
    ost_vec3 *vertices;
    bool overflowed[OST_MAX_THREADS];
} output_work;

static void write_vertices(void *context, int64_t begin, int64_t end, int worker)
{
    output_work *work = context;
    const ost_deformer *self = work->self;
    double unit = self->surface.unit, sum = 0;
    for (int64_t v = begin; v < end; v++) {
        ost_vec3 displacement = ost_vec4_xyz(work->displacements[self->slots.of_vertex[v]]);
        work->vertices[v] = ost_add_scaled(self->vertices[v], displacement, unit);
        sum += displacement.x + displacement.y + displacement.z;
    }
    work->overflowed[worker] |= !isfinite(sum);
}

ost_status ost_deform(const ost_deformer *deformer, const ost_deformation *deformation,
                      ost_progress *progress, ost_memory *memory, ost_error *error)
{
    ost_vec4 *displacements = OST_TEMP(memory, ost_vec4, deformer->slots.count);
    if (memory->failed)
        return OST_NO_MEMORY;
    progress->stage_end = 1;
    OST_TRY(place_handles(deformer, deformation, displacements, memory, error));
    OST_TRY(move_surface(deformer, deformation, displacements, progress, memory));
    OST_TRY(ost_move_attachments(&deformer->attachments, true, displacements, memory));
    const ost_handles *handles = &deformer->handles;
    if (handles->partners)
        make_symmetric(deformer, displacements);

    output_work work = {deformer, displacements, deformation->vertices, {false}};
    ost_loop_run(&(ost_loop){
        .body = write_vertices, .context = &work, .count = deformer->vertex_count, .grain = 16384});
    for (int worker = 0; worker < OST_MAX_THREADS; worker++) {
        if (work.overflowed[worker])
            return OST_REJECT(error, "the handles are moved or scaled too far to compute with");
    }
    for (int32_t h = 0; !handles->partners && h < handles->count; h++)
        deformation->vertices[handles->vertices[h]] = target_of(deformer, deformation, h);
    return OST_OK;
}
