/* Substitution through one supernode, for quad_solve.c and its AVX2 twin. The file that includes
 * this defines KERNEL and `wide`, with load, store, take_away and scale.
 *
 * Four columns go together, so that a row of `x` is fetched once for all four. */
#pragma once
#include "math/quad.h"
#include "sparse/supernodal.h"

/* Rows `c` to `end`, which are solved among themselves. */
KERNEL void forward_triangle(ost_supernode block, int32_t c, int32_t end, ost_quad *own)
{
    for (; c < end; c++) {
        const double *column = block.values + (int64_t)c * block.height;
        wide known = scale(load(&own[c]), 1 / column[c]);
        store(&own[c], known);
        for (int32_t r = c + 1; r < end; r++)
            store(&own[r], take_away(load(&own[r]), column[r], known));
    }
}

KERNEL void forward_block(ost_supernode block, ost_quad *x)
{
    ost_quad *own = &x[block.rows[0]];
    int64_t height = block.height;
    int32_t c = 0;
    for (; c + 4 <= block.width; c += 4) {
        forward_triangle(block, c, c + 4, own);
        const double *column = block.values + c * height;
        wide a = load(&own[c]), b = load(&own[c + 1]), d = load(&own[c + 2]), e = load(&own[c + 3]);
        for (int64_t r = c + 4; r < height; r++) {
            ost_quad *row = &x[block.rows[r]];
            wide sum = take_away(take_away(load(row), column[r], a), column[r + height], b);
            sum = take_away(take_away(sum, column[r + 2 * height], d), column[r + 3 * height], e);
            store(row, sum);
        }
    }
    forward_triangle(block, c, block.width, own);
    for (; c < block.width; c++) {
        const double *column = block.values + c * height;
        wide known = load(&own[c]);
        for (int32_t r = block.width; r < height; r++)
            store(&x[block.rows[r]], take_away(load(&x[block.rows[r]]), column[r], known));
    }
}

KERNEL void backward_triangle(ost_supernode block, int32_t first, int32_t end, ost_quad *own)
{
    for (int32_t c = end - 1; c >= first; c--) {
        const double *column = block.values + (int64_t)c * block.height;
        wide sum = load(&own[c]);
        for (int32_t r = c + 1; r < end; r++)
            sum = take_away(sum, column[r], load(&own[r]));
        store(&own[c], scale(sum, 1 / column[c]));
    }
}

KERNEL void backward_block(ost_supernode block, ost_quad *x)
{
    ost_quad *own = &x[block.rows[0]];
    int64_t height = block.height;
    int32_t whole = block.width - block.width % 4;
    for (int32_t c = whole; c < block.width; c++) {
        const double *column = block.values + c * height;
        wide sum = load(&own[c]);
        for (int32_t r = block.width; r < height; r++)
            sum = take_away(sum, column[r], load(&x[block.rows[r]]));
        store(&own[c], sum);
    }
    backward_triangle(block, whole, block.width, own);
    for (int32_t c = whole - 4; c >= 0; c -= 4) {
        const double *column = block.values + c * height;
        wide a = load(&own[c]), b = load(&own[c + 1]), d = load(&own[c + 2]), e = load(&own[c + 3]);
        for (int64_t r = c + 4; r < height; r++) {
            wide row = load(&x[block.rows[r]]);
            a = take_away(a, column[r], row);
            b = take_away(b, column[r + height], row);
            d = take_away(d, column[r + 2 * height], row);
            e = take_away(e, column[r + 3 * height], row);
        }
        store(&own[c], a), store(&own[c + 1], b), store(&own[c + 2], d), store(&own[c + 3], e);
        backward_triangle(block, c, c + 4, own);
    }
}
