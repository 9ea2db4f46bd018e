/* Handles in groups that move by one matrix each. The solution is linear in those matrices, so it
 * is found once for their four columns, and after that a drag needs no solve. */
#pragma once
#include "deform/handles.h"
#include "math/mat4.h"

/* Beyond this many the basis takes more memory than the factor. */
enum { OST_MOST_TERMS = 64 };

/* A term is a group, or with a mirror its image: term 2 g + 1. */
typedef struct {
    int32_t term_count; /* 0 if there is no basis. */
    ost_vec3 *centres;  /* By group, in the mesh's space. Columns are relative to them. */
    float *columns;     /* By term, then by x, y, z and 1, then by free member. */
} ost_basis;

typedef struct {
    int32_t count;
    const int32_t *of_handle;
} ost_handle_groups;

/* `vertices` are the mesh's. Makes no basis if there would be too many terms. */
OST_MUST_USE ost_status ost_build_basis(const ost_polyharmonic *system, const ost_handles *handles,
                                        ost_handle_groups groups, const ost_vec3 *vertices,
                                        double unit, ost_basis *basis, ost_progress *progress,
                                        ost_memory *memory);

/* Writes the free nodes of `moves`. `matrices` are by group. */
void ost_apply_basis(const ost_basis *basis, const ost_patch *patch, const ost_handles *handles,
                     const ost_mat4 *matrices, double unit, ost_quad *moves);
