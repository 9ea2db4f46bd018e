/* Attachments: the shells and loose vertices that have no handle, and move with the surface nearest
 * to them. The surface that moves an attachment is its carrier.
 *
 * A field here has a value for each *slot*. The slots are the surface's nodes, and then the mesh's
 * loose vertices. */
#pragma once
#include "base/groups.h"
#include "geom/polyharmonic.h"
#include "geom/surface_point.h"

typedef struct {
    int32_t count;
    int32_t *of_vertex;
} ost_slots;

OST_MUST_USE ost_status ost_number_slots(const ost_surface *surface, int32_t vertex_count,
                                         ost_slots *slots, ost_memory *memory);

/* How a slot gets its value. */
typedef enum {
    OST_SLOT_STILL,   /* The slot is outside the region. */
    OST_SLOT_HELD,    /* The slot is a handle, or its shell has a handle. */
    OST_SLOT_FOLLOWS, /* The shell bends with its carrier: clothes, brows, hair. */
    OST_SLOT_RIGID,   /* The shell keeps its shape: eyes, teeth, buttons. */
    OST_SLOT_LOOSE,   /* The slot is a vertex on no face. */
} ost_slot_role;

typedef struct {
    int32_t slot;
    double weight; /* The weights of one rigid shell's samples sum to 1. */
} ost_weighted_sample;

/* The part of the carrier around some surface points, from which their rotations are fitted. The
 * patch's free members are the corners of the points' triangles. */
typedef struct {
    ost_patch patch;
    ost_patch_metric metric;
} ost_support_patch;

typedef struct {
    const ost_surface *surface;
    uint8_t *roles; /* By slot: its ost_slot_role. */

    /* The free members are the followers: the nodes that are OST_SLOT_FOLLOWS. */
    ost_patch patch;
    ost_polyharmonic membrane;
    ost_surface_point *surface_points; /* By follower: the nearest point of the carrier. */
    ost_support_patch follower_support;

    int32_t rigid_count;
    ost_groups rigid_nodes;
    /* The motion of rigid shell r is fitted to the samples from first_sample[r] up to
     * first_sample[r + 1]. After the last shell's samples comes one for each loose vertex. */
    int32_t *first_sample, sample_count;
    ost_weighted_sample *samples;
    ost_surface_point *sample_points; /* By sample: the nearest point of the carrier. */
    ost_support_patch sample_support;
} ost_attachments;

/* Gives each slot its role, and binds the attachments to their carriers. Some node must be pinned.
 * `attachments` points into itself, so it must stay in place. Its arrays are kept in `memory`.
 *   pinned   by slot
 *   region   by slot, or NULL for all */
OST_MUST_USE ost_status ost_bind_attachments(const ost_mesh *mesh, const ost_surface *surface,
                                             const ost_slots *slots, const bool *pinned,
                                             const bool *region, ost_attachments *attachments,
                                             ost_progress *progress, ost_memory *memory,
                                             ost_error *error);

/* Factors the polyharmonic system whose unknowns are the nodes that are OST_SLOT_HELD and not
 * pinned. `patch` is cut with two rings or more. */
OST_MUST_USE ost_status ost_factor_held(const ost_attachments *attachments, const bool *pinned,
                                        int order, ost_patch *patch, ost_polyharmonic *system,
                                        ost_progress *progress, ost_memory *memory,
                                        ost_error *error);

/* Fills in the attachments' slots of `field` from their carriers'. If `rotates`, the field holds
 * displacements, and attachments rotate with their carriers. Otherwise the field holds any four
 * numbers, which are only interpolated. */
OST_MUST_USE ost_status ost_move_attachments(const ost_attachments *attachments, bool rotates,
                                             ost_vec4 *field, ost_memory *memory);
