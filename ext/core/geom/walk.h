/* Shortest paths along the edges of a surface, from many nodes at once and only so far. */
#pragma once
#include "geom/patch.h"

typedef struct {
    const ost_patch *graph; /* Of the whole surface, so that members are nodes. */
    const float *paces;     /* By node: the cost of a unit of length. */
    const bool *seeds;      /* By node. */
    double limit;
    double *costs; /* NULL; or caller-owned, by node: gets the cost of each that is reached. */
} ost_walk;

/* Sets `*nearest` to a temporary, by node: its nearest seed, or -1 if none is within the limit. */
OST_MUST_USE ost_status ost_walk_from_seeds(const ost_walk *walk, int32_t **nearest,
                                            ost_memory *memory);
