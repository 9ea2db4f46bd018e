/* Weights for the small shells of a transfer's target: buttons, buckles, studs and pockets. */
#pragma once
#include "base/progress.h"
#include "geom/rows.h"
#include "geom/shells.h"

typedef struct {
    const ost_surface *surface;
    const ost_shell *shells;
    const double *gaps;  /* By node: its distance to the source, in the source's frame. */
    const bool *outside; /* By shell: its middle is outside the source. */
    double scale;        /* The scale from the surface's frame to the source's. */
} ost_accessories;

/* Weights the small shells. One that is nearer to the cloth than to the source follows the cloth. A
 * small solid shell then gets the same row at every node, so that it does not bend, unless it is
 * worn around the source. */
OST_MUST_USE ost_status ost_weight_accessories(const ost_accessories *accessories,
                                               ost_node_weights *rows, ost_progress *progress,
                                               ost_memory *memory, ost_error *error);
