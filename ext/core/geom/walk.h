/* Shortest paths along the edges of a surface, from many seed nodes at once,
 * up to a limit on their cost. */
#pragma once
#include "geom/patch.h"

typedef struct {
    const ost_patch *graph; /* A patch of the whole surface, so that its members are nodes. */
    const float *slowness;  /* By node: the cost of a unit of length. */
    const bool *seeds;      /* By node: whether paths start there. */
    double limit;
    /* NULL; or caller-owned, by node: gets the cost of the path to each node that is reached. */
    double *costs;
} ost_walk;

/* Sets `*nearest` to a temporary, by node: its nearest seed, or -1 if none is within the limit. */
OST_MUST_USE ost_status ost_walk_from_seeds(const ost_walk *query, int32_t **nearest,
                                            ost_memory *memory);
