/* Fills in the weights of cloth between the places where they are known. */
#pragma once
#include "base/progress.h"
#include "geom/rows.h"
#include "geom/shells.h"

typedef struct {
    const ost_surface *surface;
    const ost_shell *shells;
    const bool *matched; /* By node: its row is to be trusted. */
    const double *gaps;  /* By node: to where its row came from. */
    double scale;        /* Gaps are in a frame where a length of the surface's is this long. */
    double max_step;     /* Of a weight along an edge of loose cloth. */
    int32_t max_influences;
} ost_inpainting;

/* A snug match is kept, and one with a gap is a spring that gives over about that gap. On a shell
 * with no match at all, every node has a spring. The rest is a biharmonic solve. */
OST_MUST_USE ost_status ost_inpaint_weights(const ost_inpainting *inpainting,
                                            ost_node_weights *rows, ost_progress *progress,
                                            ost_memory *memory, ost_error *error);
