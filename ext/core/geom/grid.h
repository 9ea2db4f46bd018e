/* Finds the points that lie within a fixed, small distance of a place. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/vec3.h"

/* An open-addressed table of points, hashed by their cell. */
typedef struct {
    /* Set these, then reserve. */
    const ost_vec3 *points;
    ost_vec3 origin;
    double tolerance;
    double cell_size; /* Many times the tolerance, so that most searches look in one cell. */

    int32_t *slots; /* A point plus one, so that zero means empty. */
    uint64_t mask;
} ost_grid;

/* The table is a temporary, with room for `most` points. */
OST_MUST_USE ost_status ost_reserve_grid(ost_grid *grid, int64_t most, ost_memory *memory);

/* Leaves out a point of a heap that already has more than a search could list. */
void ost_grid_insert(ost_grid *grid, int32_t point);

enum { OST_MOST_NEAR = 32 };

/* Lists the inserted points within the tolerance, as far as there is room, and counts them. */
int ost_grid_search(const ost_grid *grid, ost_vec3 place, int32_t found[OST_MOST_NEAR]);
