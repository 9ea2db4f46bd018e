/* A coarse stand-in for a dense surface, on which smooth functions can be solved for.
 *
 * The nodes are split into clusters around evenly spread seeds, and the coarse surface is the dual
 * of that Voronoi diagram. A cluster grows only along edges, so parts that lie close, such as
 * fingers, lips and layers of cloth, stay apart. Clusters are smaller where the surface curves and
 * where its author made it dense. */
#pragma once
#include "base/groups.h"
#include "geom/surface.h"

typedef struct {
    /* The coarse surface, with a node for each cluster. It has the dense one's frame and shells. */
    ost_surface surface;
    int32_t *seed;    /* By coarse node: the dense node that it lies on. */
    int32_t *cluster; /* By dense node: its coarse node. NULL if nothing was coarsened. */
    /* By coarse node: its dense nodes, and its coarse neighbours. */
    ost_groups members, neighbours;
} ost_coarse;

/* Coarsens a surface to somewhat over `wanted` nodes. Leaves `coarse` zeroed if that would not
 * halve their count.
 *   images    by node, or NULL: its mirror image or -1. Seeds are then chosen in pairs. */
OST_MUST_USE ost_status ost_coarsen(const ost_surface *dense, const int32_t *images, int32_t wanted,
                                    ost_coarse *coarse, ost_memory *memory);
