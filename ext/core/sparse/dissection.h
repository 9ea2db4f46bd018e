/* Geometric nested dissection: planes split the graph of a matrix into separators, and subdomains
 * that no entry joins. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/vec3.h"
#include "sparse/symmetric.h"

enum { OST_MAX_SUBDOMAINS = 32 };

/* Subdomain p is order[starts[p]] to order[starts[p + 1] - 1]. After the last subdomain come the
 * rows of the separators, each separator after those within its two sides. A large subdomain is
 * ordered by nested dissection within itself. */
typedef struct {
    int32_t *order;
    int32_t starts[OST_MAX_SUBDOMAINS + 1];
    int32_t subdomain_count;
    /* By position in `order`: the row's stage, rising from 0 in each subdomain. The rows of one
     * stage are best eliminated before those of the next. */
    int32_t *stages;
} ost_dissection;

/* Where the rows of a matrix lie in space. Both arrays are by row. */
typedef struct {
    const ost_vec3 *points;
    const int32_t *shells; /* The row's connected component, counted from 0. */
} ost_embedding;

/* Turns dissection off or on, so that a benchmark can show what it buys. Must not be called while
 * another thread is computing. */
void ost_allow_dissection(bool allowed);

/* Dissects the graph of `pattern`. A graph that is small, or in which no plane finds a small
 * separator, stays one subdomain. The result does not depend on the thread count. */
OST_MUST_USE ost_status ost_dissect(const ost_symmetric *pattern, ost_embedding embedding,
                                    ost_dissection *dissection, ost_memory *memory);

/* Orders the whole graph by nested dissection, down to parts of `max_stage_rows` or fewer.
 *   stages   caller-owned, by row: its stage. Each separator comes after its two sides. */
OST_MUST_USE ost_status ost_dissect_into_stages(const ost_symmetric *pattern,
                                                const ost_vec3 *points, int32_t max_stage_rows,
                                                int32_t *stages, ost_memory *memory);
