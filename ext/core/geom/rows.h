/* Weights while they are being worked on: a row of any length for each node, naming each joint
 * once. Rows need not sum to 1. */
#pragma once
#include "geom/influences.h"
#include "sparse/entries.h"

typedef struct {
    ost_influence *items;
    int32_t count;
} ost_row;

/* The rows of all nodes. Each row has room for one influence, even if it is empty. */
typedef struct {
    int32_t node_count, joint_count;
    int32_t *starts, *counts;
    ost_influence *items;
} ost_node_weights;

static inline ost_row ost_row_of(const ost_node_weights *weights, int64_t node)
{
    return (ost_row){weights->items + weights->starts[node], weights->counts[node]};
}

static inline double ost_weight_in(ost_row row, int32_t joint)
{
    for (int32_t i = 0; i < row.count; i++) {
        if (row.items[i].joint == joint)
            return row.items[i].value;
    }
    return 0;
}

static inline double ost_row_sum(ost_row row)
{
    double sum = 0;
    for (int32_t i = 0; i < row.count; i++)
        sum += row.items[i].value;
    return sum;
}

static inline void ost_append_row(ost_entries *entries, int32_t node, ost_row row, double factor)
{
    for (int32_t i = 0; i < row.count; i++)
        ost_append_entry(entries, node, row.items[i].joint, factor * row.items[i].value);
}

static inline void ost_give_wholly(const ost_node_weights *weights, int32_t node, int32_t joint)
{
    weights->items[weights->starts[node]] = (ost_influence){joint, 1};
    weights->counts[node] = 1;
}

/* Sorts the row, drops the weights at or under `floor`, and fades those under twice `floor`
 * linearly, so that there is no step. Returns the row's new length. */
int32_t ost_thin_row(ost_row row, double floor);

/* Limits a sorted row to `limit` influences, fading as ost_thin_row does, with the heaviest
 * dropped weight as the floor. Joints that tie for the last place both go, so left and right stay
 * equal. Returns the row's new length. A `limit` of 0 means no limit. */
int32_t ost_limit_row(ost_row row, int32_t limit);

/* Sets the starts, and allocates the items, for rows as long as the counts say. */
OST_MUST_USE ost_status ost_reserve_rows(ost_node_weights *weights, ost_memory *memory);

/* Builds rows from a sparse matrix of nodes by joints. Entries for the same node and joint add up.
 * The rows are not sorted. */
OST_MUST_USE ost_status ost_gather_influences(const ost_entries *entries, int32_t node_count,
                                              int32_t joint_count, ost_node_weights *weights,
                                              ost_memory *memory);

/* Copies the rows into new arrays with the same starts. */
OST_MUST_USE ost_status ost_copy_rows(const ost_node_weights *from, ost_node_weights *to,
                                      ost_memory *memory);

/* Row i of `fresh` becomes the row of nodes[i]. */
OST_MUST_USE ost_status ost_replace_rows(ost_node_weights *weights, const int32_t *nodes,
                                         const ost_node_weights *fresh, ost_memory *memory);

/* Returns the length of the longest row, and at least 1. */
int32_t ost_longest_row(const ost_node_weights *weights);

/* Returns the total count of influences in all rows. */
int64_t ost_count_influences(const ost_node_weights *weights);

/* Builds a canonical table with a vertex for each row, and at most `limit` influences for each; 0
 * means no limit. Sorts `rows` in place. */
OST_MUST_USE ost_status ost_table_of_rows(const ost_node_weights *rows, int32_t limit,
                                          ost_weights *table, ost_memory *memory);
