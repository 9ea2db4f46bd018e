/* Parts that no handle holds, and how they go along with the surface that carries them.
 *
 * A field here has a value for each *slot*: the surface's nodes, and then its loose vertices. */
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

/* What becomes of a slot. */
typedef enum {
    OST_SLOT_STILL,   /* It is outside the region. */
    OST_SLOT_HELD,    /* Its shell has a handle, or it is a loose vertex and is one. */
    OST_SLOT_FOLLOWS, /* Its shell bends with what is under it: clothes, brows, hair. */
    OST_SLOT_RIGID,   /* Its shell keeps its shape: eyes, teeth, buttons. */
    OST_SLOT_LOOSE,
} ost_ride;

typedef struct {
    int32_t slot;
    double weight; /* Those of one rigid shell sum to 1. */
} ost_passenger;

/* The surface around some seats, which says how they turn. Their corners are its free members. */
typedef struct {
    ost_patch patch;
    ost_patch_metric metric;
} ost_bench;

typedef struct {
    const ost_surface *surface;
    uint8_t *rides; /* By slot. */

    ost_patch patch; /* Its free members are the followers. */
    ost_polyharmonic membrane;
    ost_surface_point *seats; /* By follower. */
    ost_bench followers_bench;

    int32_t rigid_count;
    ost_groups rigid_nodes;
    /* Rigid shell r is steered by samples[first_sample[r]] up to the next one's. The loose
     * vertices come after the last. */
    int32_t *first_sample, sample_count;
    ost_passenger *samples;
    ost_surface_point *sample_seats;
    ost_bench samples_bench;
} ost_riders;

/* Some node must be pinned. `riders` must stay in place.
 *   pinned   by slot
 *   region   by slot, or NULL for all */
OST_MUST_USE ost_status ost_seat_riders(const ost_mesh *mesh, const ost_surface *surface,
                                        const ost_slots *slots, const bool *pinned,
                                        const bool *region, ost_riders *riders,
                                        ost_progress *progress, ost_memory *memory,
                                        ost_error *error);

/* The system for all that does not ride: what is OST_SLOT_HELD and not pinned. Its patch has two
 * rings or more. */
OST_MUST_USE ost_status ost_factor_held(const ost_riders *riders, const bool *pinned, int order,
                                        ost_patch *patch, ost_polyharmonic *system,
                                        ost_progress *progress, ost_memory *memory,
                                        ost_error *error);

/* Fills in the riders' slots from the rest. With `turning` the field is of displacements, and
 * riders turn with their seats; without, it is of any four numbers. */
OST_MUST_USE ost_status ost_carry_riders(const ost_riders *riders, bool turning, ost_quad *field,
                                         ost_memory *memory);
