#include "base/check.h"
#include "base/pool.h"
#include "deform/arap.h"
#include "deform/deformer.h"

/* In the surface's frame. Within this, all that follows stays finite, in floats too. */
static const double FARTHEST = 1e12;

static ost_vec3 goal_of(const ost_deformer *self, const ost_deformation *job, int32_t h)
{
    if (job->positions)
        return job->positions[h];
    return ost_mat4_point(&job->matrices[self->groups.of_handle[h]],
                          self->vertices[self->handles.vertices[h]]);
}

static ost_status place_handles(const ost_deformer *self, const ost_deformation *job,
                                ost_quad *moves, ost_memory *memory, ost_error *error)
{
    const ost_handles *handles = &self->handles;
    if (job->positions)
        OST_TRY(ost_check_finite("positions", (const double *)job->positions, handles->count, 3,
                                 error));
    else
        OST_TRY(ost_check_finite("matrices", (const double *)job->matrices, self->groups.count, 16,
                                 error));
    ost_vec3 *shifts = OST_TEMP(memory, ost_vec3, handles->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t h = 0; h < handles->count; h++) {
        ost_vec3 shift = ost_sub(goal_of(self, job, h), self->vertices[handles->vertices[h]]);
        shifts[h] = ost_scale(shift, 1 / self->surface.unit);
        if (!(ost_dot(shifts[h], shifts[h]) < FARTHEST * FARTHEST))
            return OST_REJECT(error, "handle %d is moved by over %g times the mesh's size", h,
                              FARTHEST);
    }
    return ost_move_handles(handles, shifts, moves, error);
}

static ost_status move_surface(const ost_deformer *self, const ost_deformation *job,
                               ost_quad *moves, ost_progress *progress, ost_memory *memory)
{
    if (job->matrices && self->basis.term_count > 0) {
        ost_apply_basis(&self->basis, &self->patch, &self->handles, job->matrices,
                        self->surface.unit, moves);
    } else {
        ost_polyharmonic_space space;
        OST_TRY(ost_reserve_polyharmonic(&self->system, &space, memory));
        ost_fill_polyharmonic(&self->system, NULL, &space, moves);
    }
    if (job->arap_iterations <= 0)
        return OST_OK;
    return ost_refine_rigidly(job->membrane, job->arap_iterations, moves, progress, memory);
}

/* The two sides may be cut into triangles differently, and so solve differently. */
static void make_symmetric(const ost_deformer *self, ost_quad *moves)
{
    const int32_t *shell = self->surface.shell;
    ost_vec3 normal = self->handles.normal;
    for (int32_t n = 0; n < self->surface.node_count; n++) {
        int32_t partner = self->handles.partners[n];
        if (partner < n || !self->symmetric[shell[n]] || !self->symmetric[shell[partner]])
            continue;
        ost_vec3 mean = ost_lerp(ost_quad_xyz(moves[n]),
                                 ost_reflect(ost_quad_xyz(moves[partner]), normal), 0.5);
        moves[partner] = ost_quad_of(ost_reflect(mean, normal));
        moves[n] = ost_quad_of(mean);
    }
}

typedef struct {
    const ost_deformer *self;
    const ost_quad *moves;
    ost_vec3 *vertices;
    bool overflowed[OST_MAX_THREADS];
} writing;

static void write_vertices(void *context, int64_t begin, int64_t end, int worker)
{
    writing *job = context;
    const ost_deformer *self = job->self;
    double unit = self->surface.unit, sum = 0;
    for (int64_t v = begin; v < end; v++) {
        ost_vec3 move = ost_quad_xyz(job->moves[self->slots.of_vertex[v]]);
        job->vertices[v] = ost_add_scaled(self->vertices[v], move, unit);
        sum += move.x + move.y + move.z;
    }
    job->overflowed[worker] |= !isfinite(sum);
}

ost_status ost_deform(const ost_deformer *deformer, const ost_deformation *deformation,
                      ost_progress *progress, ost_memory *memory, ost_error *error)
{
    ost_quad *moves = OST_TEMP(memory, ost_quad, deformer->slots.count);
    if (memory->failed)
        return OST_NO_MEMORY;
    progress->stage_end = 1;
    OST_TRY(place_handles(deformer, deformation, moves, memory, error));
    OST_TRY(move_surface(deformer, deformation, moves, progress, memory));
    OST_TRY(ost_carry_riders(&deformer->riders, true, moves, memory));
    const ost_handles *handles = &deformer->handles;
    if (handles->partners)
        make_symmetric(deformer, moves);

    writing job = {deformer, moves, deformation->vertices, {false}};
    ost_loop_run(&(ost_loop){
        .body = write_vertices, .context = &job, .count = deformer->vertex_count, .grain = 16384});
    for (int worker = 0; worker < OST_MAX_THREADS; worker++) {
        if (job.overflowed[worker])
            return OST_REJECT(error, "the handles are moved or scaled too far to compute with");
    }
    for (int32_t h = 0; !handles->partners && h < handles->count; h++)
        deformation->vertices[handles->vertices[h]] = goal_of(deformer, deformation, h);
    return OST_OK;
}
