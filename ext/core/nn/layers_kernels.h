/* The kernels of dense layers and pooling. See math/simd.h. */
#pragma once
#include "math/simd.h"
#include "nn/layers.h"

/* A tile's sums, with one row of its weights, fill the sixteen registers of AVX2. */
enum { TILE_ROWS = 3, TILE_VECTORS = 4, NARROW_TILE_ROWS = 8 };

typedef struct {
    const ost_dense *layer;
    ost_tensor in, out;
    int flags;
} dense_call;

/* Computes one tile of a dense layer's output. `rows` and `vectors` are constants wherever this
 * function is inlined, so the sums stay in registers. */
KERNEL void dense_tile(const dense_call *call, int64_t row, int64_t column, int rows, int vectors)
{
    int64_t inputs = call->layer->inputs, outputs = call->layer->outputs, stride = call->in.stride;
    const float *weights = call->layer->weights + column, *in = ost_tensor_row(call->in, row);
    f32x8 sums[NARROW_TILE_ROWS][TILE_VECTORS];
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t v = 0; v < vectors; v++)
            sums[r][v] = f32x8_load(weights + inputs * outputs + v * OST_LANES);
    }
    for (int64_t i = 0; i < inputs; i++, weights += outputs) {
        for (int64_t r = 0; r < rows; r++) {
            f32x8 input = f32x8_splat(in[r * stride + i]);
            for (int64_t v = 0; v < vectors; v++)
                sums[r][v] = f32x8_fmadd(input, f32x8_load(weights + v * OST_LANES), sums[r][v]);
        }
    }
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t v = 0; v < vectors; v++) {
            float *out = ost_tensor_row(call->out, row + r) + column + v * OST_LANES;
            f32x8 sum =
                call->flags & OST_ACCUMULATE ? f32x8_add(sums[r][v], f32x8_load(out)) : sums[r][v];
            f32x8_store(out, call->flags & OST_RECTIFY ? f32x8_max(sum, f32x8_splat(0)) : sum);
        }
    }
}

KERNEL void apply_dense(const dense_call *call, int32_t count)
{
    const int64_t tile_width = (int64_t)TILE_VECTORS * OST_LANES;
    int64_t column = 0;
    for (; column + tile_width <= call->layer->outputs; column += tile_width) {
        int64_t row = 0;
        for (; row + TILE_ROWS <= count; row += TILE_ROWS)
            dense_tile(call, row, column, TILE_ROWS, TILE_VECTORS);
        for (; row < count; row++)
            dense_tile(call, row, column, 1, TILE_VECTORS);
    }
    for (; column < call->layer->outputs; column += OST_LANES) {
        int64_t row = 0;
        for (; row + NARROW_TILE_ROWS <= count; row += NARROW_TILE_ROWS)
            dense_tile(call, row, column, NARROW_TILE_ROWS, 1);
        for (; row < count; row++)
            dense_tile(call, row, column, 1, 1);
    }
}

KERNEL void apply_pooling(const ost_pooling *pooling, int32_t first, int32_t count, ost_tensor in,
                          ost_tensor out)
{
    for (int32_t r = 0; r < count; r++) {
        for (int32_t column = 0; column < in.width; column += OST_LANES) {
            f32x8 sum = f32x8_splat(0);
            for (int32_t e = pooling->begins[first + r]; e < pooling->ends[first + r]; e++)
                sum =
                    f32x8_fmadd(f32x8_splat(pooling->weights[e]),
                                f32x8_load(ost_tensor_row(in, pooling->columns[e]) + column), sum);
            f32x8_store(ost_tensor_row(out, r) + column, sum);
        }
    }
}
