/* The two operations that the shipped networks are made of: dense layers, and pooling over a graph.
 * Both work row by row, so the bits of a result do not depend on how rows are shared out. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/lanes.h"

/* A borrowed matrix of floats, or some columns of one. Its width is a multiple of OST_LANES. */
typedef struct {
    float *values;
    int32_t width, stride;
} ost_tensor;

static inline float *ost_tensor_row(ost_tensor tensor, int64_t row)
{
    return tensor.values + row * tensor.stride;
}

static inline ost_tensor ost_rows_from(ost_tensor tensor, int64_t first)
{
    return (ost_tensor){ost_tensor_row(tensor, first), tensor.width, tensor.stride};
}

static inline ost_tensor ost_columns(ost_tensor tensor, int32_t first, int32_t width)
{
    return (ost_tensor){tensor.values + first, width, tensor.stride};
}

/* Allocates a zeroed tensor. The caller tests `memory->failed`. */
static inline ost_tensor ost_new_tensor(int64_t rows, int32_t width, ost_memory *memory)
{
    return (ost_tensor){OST_KEEP(memory, float, rows *width), width, width};
}

typedef struct {
    int32_t inputs, outputs; /* `outputs` is a multiple of OST_LANES. */
    const float *weights;    /* A row for each input, and then one of biases. */
} ost_dense;

enum {
    OST_ACCUMULATE = 1, /* Adds the result to what the output holds. */
    OST_RECTIFY = 2,    /* Replaces negative outputs by zero, after any accumulation. */
};

/* Computes out = in W + b, for `count` rows. `in` and `out` must not overlap. */
void ost_apply_dense(const ost_dense *layer, ost_tensor in, int32_t count, ost_tensor out,
                     int flags);

/* The sparse matrix of a pooling. Row r has the entries from begins[r] up to ends[r]. There may be
 * room between rows, so that threads can fill rows independently. */
typedef struct {
    int32_t row_count, capacity;
    int32_t *begins, *ends, *columns;
    float *weights;
} ost_pooling;

/* Allocates a pooling with room for `capacity` entries. All its rows are empty, and begin at 0. */
OST_MUST_USE ost_status ost_reserve_pooling(int32_t row_count, int64_t capacity,
                                            ost_pooling *pooling, ost_memory *memory);

/* Appends an entry to a row that has room for it. */
static inline void ost_link(const ost_pooling *pooling, int32_t row, int32_t column, double weight)
{
    pooling->columns[pooling->ends[row]] = column;
    pooling->weights[pooling->ends[row]++] = (float)weight;
}

/* Lays out a matrix in which item i is column i of row rows[i], or of none if that is negative.
 *   weights   by item; NULL for 1 */
OST_MUST_USE ost_status ost_pool_by_key(const int32_t *rows, const float *weights, int32_t count,
                                        int32_t row_count, ost_pooling *pooling,
                                        ost_memory *memory);

/* Scales each row to sum to 1, unless it sums to 0. */
void ost_normalize_pooling(const ost_pooling *pooling);

/* Row i of `out` becomes row `first` + i of the pooling's matrix times `in`, for `count` rows. */
void ost_apply_pooling(const ost_pooling *pooling, int32_t first, int32_t count, ost_tensor in,
                       ost_tensor out);

/* Applies softmax in place to `count` values that lie `stride` apart. */
void ost_softmax(float *values, int32_t count, int32_t stride);

/* The AVX2 forms of ost_apply_dense and ost_apply_pooling. */
#if OST_X86
void ost_apply_dense_avx2(const ost_dense *layer, ost_tensor in, int32_t count, ost_tensor out,
                          int flags);
void ost_apply_pooling_avx2(const ost_pooling *pooling, int32_t first, int32_t count, ost_tensor in,
                            ost_tensor out);
#endif
