/* What automatic weights work out from the mesh alone, and can use again when joints have moved. */
#pragma once
#include "base/progress.h"
#include "geom/coarse.h"
#include "weights/sides.h"

typedef struct {
    int32_t vertex_count, triangle_count; /* These are the counts of the mesh. */
    ost_surface surface;
    /* The stand-in on which a dense surface is solved. Its `cluster` is NULL for any other. */
    ost_coarse coarse;
    /* By node, or NULL: its mirror image across `plane`, as ost_pair_nodes gives it. */
    int32_t *images;
    ost_plane plane;
} ost_subject;

/* Checks the mesh and the skeleton, and prepares the subject, which is kept in `memory`. The
 * skeleton serves only to find a plane of symmetry. The progress goes on to `end`.
 *   coarsens   whether a dense surface gets its coarse one */
OST_MUST_USE ost_status ost_prepare_subject(const ost_mesh *mesh, const ost_skeleton *skeleton,
                                            bool coarsens, double end, ost_subject *subject,
                                            ost_progress *progress, ost_memory *memory,
                                            ost_error *error);

/* Finds the mirror images of a skeleton's joints, and of the subject's nodes across their plane.
 * The arrays of `sides` are the caller's to change. */
OST_MUST_USE ost_status ost_find_subject_sides(const ost_subject *subject,
                                               const ost_skeleton *skeleton, ost_sides *sides,
                                               ost_memory *memory, ost_error *error);
