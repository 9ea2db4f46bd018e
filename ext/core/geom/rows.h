/* Weights while they are being worked on: a row of any length for each node, naming each joint
 * once. Rows need not sum to 1. */
#pragma once
#include "geom/influences.h"
#include "sparse/entries.h"

typedef struct {
    ost_influence *items;
    int32_t count;
} ost_row;

/* Each row has room for one influence, even if it is empty. */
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

static inline void ost_append_row(ost_entries *entries, int32_t place, ost_row row, double factor)
{
    for (int32_t i = 0; i < row.count; i++)
        ost_append_entry(entries, place, row.items[i].joint, factor * row.items[i].value);
}

static inline void ost_give_wholly(const ost_node_weights *weights, int32_t node, int32_t joint)
{
    weights->items[weights->starts[node]] = (ost_influence){joint, 1};
    weights->counts[node] = 1;
}

/* Sorts the row, drops what is at or under `floor`, and thins what is under twice that, so that
 * there is no step. Returns its new length. */
int32_t ost_thin_row(ost_row row, double floor);

/* Thins a sorted row to `most` influences in that way. Joints that tie for the last place both go,
 * so left and right stay equal. Returns its new length; `most` is 0 for no limit. */
int32_t ost_limit_row(ost_row row, int32_t most);

/* Sets the starts, and allocates the items, for rows as long as the counts say. */
OST_MUST_USE ost_status ost_reserve_rows(ost_node_weights *weights, ost_memory *memory);

/* From a matrix of nodes by joints. Entries in one place add up. Rows are not sorted. */
OST_MUST_USE ost_status ost_gather_influences(const ost_entries *entries, int32_t node_count,
                                              int32_t joint_count, ost_node_weights *weights,
                                              ost_memory *memory);

/* With the same layout. */
OST_MUST_USE ost_status ost_copy_rows(const ost_node_weights *from, ost_node_weights *to,
                                      ost_memory *memory);

/* Row i of `fresh` becomes the row of nodes[i]. */
OST_MUST_USE ost_status ost_replace_rows(ost_node_weights *weights, const int32_t *nodes,
                                         const ost_node_weights *fresh, ost_memory *memory);

/* The most that a row holds, and at least 1. */
int32_t ost_longest_row(const ost_node_weights *weights);

/* How many they hold in all. */
int64_t ost_count_influences(const ost_node_weights *weights);

/* A tidy table with a vertex for each row, within `limit` or with no limit for 0. Sorts the rows.
 */
OST_MUST_USE ost_status ost_table_of_rows(const ost_node_weights *rows, int32_t limit,
                                          ost_weights *table, ost_memory *memory);
