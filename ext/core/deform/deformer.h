/* Polyharmonic deformation by handles (Botsch and Kobbelt 2004), for any mesh. docs/deformation.md
 * describes the method. */
#pragma once
#include "deform/basis.h"

typedef struct {
    ost_mesh mesh;
    int32_t handle_count;
    const int32_t *handles;
    ost_handle_groups groups;
    bool with_basis;
    const bool *region; /* By vertex: whether it may move. NULL lets all move. */
    int order;
    bool mirrored;
    ost_plane mirror;
} ost_deformer_problem;

/* A deformer borrows nothing, and is only read once it is built, so threads may share it. */
typedef struct {
    int32_t vertex_count;
    ost_vec3 *vertices;
    ost_surface surface;
    ost_slots slots;
    ost_handles handles;
    ost_handle_groups groups;
    ost_patch patch;
    ost_polyharmonic system;
    ost_attachments attachments;
    ost_basis basis;
    bool *symmetric; /* With a mirror, by shell: whether its displacements are symmetrised. */
    /* By vertex: the ost_slot_role of its slot, perhaps plus OST_UNMIRRORED. */
    uint8_t *states;
} ost_deformer;

enum { OST_UNMIRRORED = 8 }; /* Flags a handle vertex that has no mirror image. */

/* Checks the problem, and factors it. The deformer lives in `memory`. */
OST_MUST_USE ost_status ost_build_deformer(const ost_deformer_problem *problem,
                                           ost_deformer **deformer, ost_progress *progress,
                                           ost_memory *memory, ost_error *error);

/* Factors the system of order 1 that ARAP iterations need. The system lives in `memory`, and
 * borrows from `deformer`. */
OST_MUST_USE ost_status ost_build_membrane(const ost_deformer *deformer,
                                           ost_polyharmonic **membrane, ost_progress *progress,
                                           ost_memory *memory, ost_error *error);

typedef struct {
    const ost_vec3 *positions; /* By handle: its target. If NULL, `matrices` is used. */
    const ost_mat4 *matrices;  /* By group: from rest to moved. */
    int arap_iterations;
    const ost_polyharmonic *membrane; /* Needed if `arap_iterations` is above 0. */
    ost_vec3 *vertices;               /* Caller-owned: the result, finite unless the call fails. */
} ost_deformation;

OST_MUST_USE ost_status ost_deform(const ost_deformer *deformer, const ost_deformation *deformation,
                                   ost_progress *progress, ost_memory *memory, ost_error *error);
