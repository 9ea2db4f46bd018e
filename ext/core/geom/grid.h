/* A spatial hash, which finds the points within a fixed, small distance of a position. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/vec3.h"

/* An open-addressed table of points, hashed by their cell. */
typedef struct {
    /* The caller sets these four fields, and then calls ost_reserve_grid. */
    const ost_vec3 *points;
    ost_vec3 origin;
    double tolerance;
    /* The cells are many times wider than the tolerance, so that most searches look in one cell. */
    double cell_size;

    int32_t *slots; /* Each slot holds a point's index plus one; 0 means empty. */
    uint64_t mask;
} ost_grid;

/* Allocates the table, with room for `capacity` points, as a temporary of `memory`. */
OST_MUST_USE ost_status ost_reserve_grid(ost_grid *grid, int64_t capacity, ost_memory *memory);

/* Inserts a point, unless more points already coincide with it than a search could list. */
void ost_grid_insert(ost_grid *grid, int32_t point);

enum { OST_MAX_NEAR = 32 };

/* Lists up to OST_MAX_NEAR inserted points within the tolerance of `position`,
 * and returns their count. */
int ost_grid_search(const ost_grid *grid, ost_vec3 position, int32_t found[OST_MAX_NEAR]);
