/* Fills in the weights of cloth between the places where they are known. */
#pragma once
#include "base/progress.h"
#include "geom/rows.h"
#include "geom/shells.h"

typedef struct {
    const ost_surface *surface;
    const ost_shell *shells;
    const bool *matched; /* By node: its row is to be trusted. */
    const bool *snug;    /* By node: it is matched, and so near that it keeps its row. */
    const bool *guided;  /* By node: it is matched, or is loose cloth that lies over the source. */
    const double *gaps;  /* By node: to where its row came from, in the source's frame. */
    double scale;        /* From the surface's frame to the source's. */
} ost_inpainting;

/* A guided node that is not snug has a spring to its row, which smooths over a
 * length in proportion to its gap; on a shell with no match at all, every node has one. The rest is
 * a biharmonic solve. */
OST_MUST_USE ost_status ost_inpaint_weights(const ost_inpainting *inpainting,
                                            ost_node_weights *rows, ost_progress *progress,
                                            ost_memory *memory, ost_error *error);
