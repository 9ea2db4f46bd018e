#include <string.h>

#include "base/check.h"
#include "deform/deformer.h"

static ost_status check_problem(const ost_deformer_problem *problem, ost_error *error)
{
    OST_TRY(ost_check_mesh(&problem->mesh, error));
    if (problem->order < 1 || problem->order > OST_HIGHEST_ORDER)
        return OST_REJECT(error, "order must be 1, 2 or 3, not %d", problem->order);
    OST_TRY(ost_check_finite("mirror", (const double *)&problem->mirror, 2, 3, error));
    return ost_check_indices("groups", problem->groups.of_handle, problem->handle_count, 1,
                             problem->groups.count, "groups", error);
}

static ost_status copy_inputs(const ost_deformer_problem *problem, ost_deformer *self,
                              ost_memory *memory)
{
    self->vertex_count = problem->mesh.vertex_count;
    self->vertices = OST_KEEP(memory, ost_vec3, self->vertex_count);
    int32_t *groups = OST_KEEP(memory, int32_t, problem->handle_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    memcpy(self->vertices, problem->mesh.vertices, (size_t)self->vertex_count * sizeof(ost_vec3));
    memcpy(groups, problem->groups.of_handle, (size_t)problem->handle_count * sizeof *groups);
    self->groups = (ost_handle_groups){problem->groups.count, groups};
    return OST_OK;
}

/* Sets `*region` to a temporary that says, by slot, whether the slot may move. A node is in the
 * region if any of its vertices is, or if its mirror partner is. */
static ost_status find_region(const ost_deformer *self, const bool *by_vertex, bool **region,
                              ost_memory *memory)
{
    bool *inside = *region = OST_TEMP(memory, bool, self->slots.count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < self->vertex_count; v++)
        inside[self->slots.of_vertex[v]] |= !by_vertex || by_vertex[v];
    const int32_t *partners = self->handles.partners;
    for (int32_t n = 0; partners && n < self->surface.node_count; n++)
        inside[n] |= partners[n] >= 0 && inside[partners[n]];
    return OST_OK;
}

/* Fills in `states` and `symmetric`. A shell is symmetrised only if all its nodes have mirror
 * partners, because symmetrising a part of a shell would leave steps. */
static ost_status find_states(ost_deformer *self, ost_memory *memory)
{
    const ost_surface *surface = &self->surface;
    const int32_t *partners = self->handles.partners;
    self->states = OST_KEEP(memory, uint8_t, self->vertex_count);
    self->symmetric = OST_KEEP(memory, bool, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < self->vertex_count; v++)
        self->states[v] = self->attachments.roles[self->slots.of_vertex[v]];
    if (!partners)
        return OST_OK;
    memset(self->symmetric, true, (size_t)surface->shell_count);
    for (int32_t n = 0; n < surface->node_count; n++)
        self->symmetric[surface->shell[n]] &= partners[n] >= 0;
    for (int32_t h = 0; h < self->handles.count; h++) {
        int32_t vertex = self->handles.vertices[h], node = surface->node[vertex];
        if (node < 0 || partners[node] < 0)
            self->states[vertex] |= OST_UNMIRRORED;
    }
    return OST_OK;
}

static ost_status classify_mesh(const ost_deformer_problem *problem, ost_deformer *self,
                                ost_progress *progress, ost_memory *memory, ost_error *error)
{
    const ost_mesh *mesh = &problem->mesh;
    bool *region;
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(ost_build_surface(mesh, &self->surface, memory));
    ost_rewind_memory(memory, start);
    OST_TRY(ost_number_slots(&self->surface, mesh->vertex_count, &self->slots, memory));
    OST_TRY(ost_find_handles(&self->surface, &self->slots, mesh->vertex_count, problem->handles,
                             problem->handle_count, problem->mirrored ? &problem->mirror : NULL,
                             &self->handles, memory, error));
    OST_TRY(find_region(self, problem->region, &region, memory));
    OST_TRY(ost_bind_attachments(mesh, &self->surface, &self->slots, self->handles.pinned, region,
                                 &self->attachments, progress, memory, error));
    return find_states(self, memory);
}

ost_status ost_build_deformer(const ost_deformer_problem *problem, ost_deformer **deformer,
                              ost_progress *progress, ost_memory *memory, ost_error *error)
{
    OST_TRY(check_problem(problem, error));
    ost_deformer *self = *deformer = OST_KEEP(memory, ost_deformer, 1);
    if (!self)
        return OST_NO_MEMORY;
    OST_TRY(ost_progress_stage(progress, 0.1));
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(copy_inputs(problem, self, memory));
    OST_TRY(classify_mesh(problem, self, progress, memory, error));
    ost_rewind_memory(memory, start);
    OST_TRY(ost_progress_stage(progress, 0.85));
    OST_TRY(ost_factor_held(&self->attachments, self->handles.pinned, problem->order, &self->patch,
                            &self->system, progress, memory, error));
    OST_TRY(ost_progress_stage(progress, 1));
    if (problem->with_basis)
        OST_TRY(ost_build_basis(&self->system, &self->handles, self->groups, self->vertices,
                                self->surface.unit, &self->basis, progress, memory));
    ost_rewind_memory(memory, start);
    return ost_progress_stage(progress, 1);
}

ost_status ost_build_membrane(const ost_deformer *deformer, ost_polyharmonic **membrane,
                              ost_progress *progress, ost_memory *memory, ost_error *error)
{
    *membrane = OST_KEEP(memory, ost_polyharmonic, 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    if (deformer->system.order == 1) {
        **membrane = deformer->system;
        return OST_OK;
    }
    **membrane = (ost_polyharmonic){.patch = &deformer->patch, .order = 1};
    return ost_factor_polyharmonic(*membrane, progress, memory, error);
}
