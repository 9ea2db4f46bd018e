/* Cuts the graph of a matrix into pieces that no entry joins: nested dissection by planes. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/vec3.h"
#include "sparse/symmetric.h"

enum { OST_MOST_PIECES = 32 };

/* Piece p is order[starts[p]] to order[starts[p + 1] - 1]. After the last piece come the rows that
 * were cut out to part them, each cut after those that were made within its two sides. A large
 * piece is ordered in the same way within itself. */
typedef struct {
    int32_t *order;
    int32_t starts[OST_MOST_PIECES + 1];
    int32_t piece_count;
    /* By place in a piece, rising from 0. Rows of one stage are best eliminated before the next. */
    int32_t *stages;
} ost_dissection;

/* Both by row. */
typedef struct {
    const ost_vec3 *points;
    const int32_t *shells; /* Its connected component, counted from 0. */
} ost_layout;

/* A graph that is small, or that no plane cuts cheaply, stays one piece. The result does not
 * depend on the thread count. */
OST_MUST_USE ost_status ost_dissect(const ost_symmetric *pattern, ost_layout layout,
                                    ost_dissection *dissection, ost_memory *memory);
