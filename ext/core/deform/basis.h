/* A precomputed basis for handles in groups that move by one matrix each (Botsch and Kobbelt 2004).
 * The solution is linear in the matrices, so it is solved once for each of their four columns, and
 * a drag then needs no solve. */
#pragma once
#include "deform/handles.h"
#include "math/mat4.h"

/* With more terms than this, the basis would take more memory than the Cholesky factor. */
enum { OST_MAX_TERMS = 64 };

/* A term is the four columns of one group. With a mirror, term 2 g is group g, and term 2 g + 1 is
 * the group's mirror image. */
typedef struct {
    int32_t term_count; /* 0 if there is no basis. */
    /* By group: its centre in the mesh's space, which is the origin of its columns. */
    ost_vec3 *centres;
    float *columns; /* By term, then by x, y, z and 1, then by free member. */
} ost_basis;

typedef struct {
    int32_t count;
    const int32_t *of_handle;
} ost_handle_groups;

/* Builds the basis, kept in `memory`, or leaves `basis` unchanged if there would be too many terms.
 * `vertices` are the mesh's, and `unit` is the surface's. */
OST_MUST_USE ost_status ost_build_basis(const ost_polyharmonic *system, const ost_handles *handles,
                                        ost_handle_groups groups, const ost_vec3 *vertices,
                                        double unit, ost_basis *basis, ost_progress *progress,
                                        ost_memory *memory);

/* Writes the displacements of the free nodes. `matrices` is by group, in the mesh's space. */
void ost_apply_basis(const ost_basis *basis, const ost_patch *patch, const ost_handles *handles,
                     const ost_mat4 *matrices, double unit, ost_vec4 *displacements);
