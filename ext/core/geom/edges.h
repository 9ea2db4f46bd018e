/* The edges of a set of triangles, and the triangles along each. */
#pragma once
#include "base/groups.h"
#include "geom/mesh.h"

typedef struct {
    int32_t low, high; /* The edge's two vertices, with low < high. */
} ost_edge;

/* A side is a half-edge: side 3 t + k runs from corner k of triangle t to the next corner. */
typedef struct {
    int32_t count;
    ost_edge *ends;      /* By edge: its vertices. Sorted by low, and then by high. */
    int32_t *first_side; /* Edge e has sides[first_side[e]] to sides[first_side[e + 1] - 1]. */
    int32_t *sides;
} ost_edges;

/* Fills `edges`, which ost_reserve_edges allocated for at least `triangle_count` triangles. No
 * triangle may name a vertex twice. */
OST_MUST_USE ost_status ost_find_edges(const ost_triangle *triangles, int32_t triangle_count,
                                       int32_t vertex_count, ost_edges *edges, ost_memory *memory);

OST_MUST_USE ost_status ost_reserve_edges(int32_t triangle_count, ost_edges *edges,
                                          ost_memory *memory);

/* Lists the neighbours of each vertex, rising. The arrays are temporaries of `memory`. */
OST_MUST_USE ost_status ost_find_neighbours(const ost_edges *edges, int32_t vertex_count,
                                            ost_groups *neighbours, ost_memory *memory);

/* Sets `rim`, which is caller-owned and zeroed, for each vertex on an open edge. */
void ost_mark_rims(const ost_edges *edges, bool *rim);

/* Whether every edge has just two sides. */
bool ost_is_closed(const ost_edges *edges);

static inline int32_t ost_side_count(const ost_edges *edges, int32_t edge)
{
    return edges->first_side[edge + 1] - edges->first_side[edge];
}

static inline int32_t ost_side_start(const ost_triangle *triangles, int32_t side)
{
    return ((const int32_t *)triangles)[side];
}

/* The corner of the side's triangle that is not on the side. */
static inline int32_t ost_side_opposite(const ost_triangle *triangles, int32_t side)
{
    return triangles[side / 3].v[(side + 2) % 3];
}
