/* Inpaints the weights of cloth between the nodes where they are known. */
#pragma once
#include "base/progress.h"
#include "geom/rows.h"
#include "geom/shells.h"

typedef struct {
    const ost_surface *surface;
    const ost_shell *shells;
    const bool *matched; /* By node: its row was copied from a close match on the source. */
    const bool *snug;    /* By node: it is matched, and so near that it keeps its row. */
    const bool *guided;  /* By node: it is matched, or is loose cloth that lies over the source. */
    /* By node: its distance to the point that its row came from, in the source's frame. */
    const double *gaps;
    double scale; /* The scale from the surface's frame to the source's. */
} ost_inpaint_problem;

/* Replaces the rows of the nodes that are not snug, by a biharmonic solve. Each guided node has a
 * spring to its copied row, which smooths over a length in proportion to its gap. On a shell with
 * no match at all, every node has such a spring. */
OST_MUST_USE ost_status ost_inpaint_weights(const ost_inpaint_problem *problem,
                                            ost_node_weights *rows, ost_progress *progress,
                                            ost_memory *memory, ost_error *error);
