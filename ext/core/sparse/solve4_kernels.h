/* Forward and back substitution through one supernode, for four right-hand sides. See math/simd.h.
 *
 * Four columns of L go together, so that a row of `x` is fetched once for all four. */
#pragma once
#include "math/simd.h"
#include "math/vec4.h"
#include "sparse/supernodal.h"

/* `single` says whether the factor is in floats, and is a constant in each instance of a kernel. */
KERNEL double entry_of(ost_supernode block, bool single, int64_t index)
{
    return single ? block.singles[index] : block.values[index];
}

/* Forward substitution within the diagonal block of columns `c` up to `end`. */
KERNEL void forward_diagonal(ost_supernode block, bool single, int32_t c, int32_t end,
                             ost_vec4 *own)
{
    for (; c < end; c++) {
        int64_t column = (int64_t)c * block.height;
        f64x4 known = f64x4_mul(f64x4_load(own[c].lane),
                                f64x4_splat(1 / entry_of(block, single, column + c)));
        f64x4_store(own[c].lane, known);
        for (int32_t r = c + 1; r < end; r++)
            f64x4_store(own[r].lane, f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r)),
                                                  known, f64x4_load(own[r].lane)));
    }
}

KERNEL void forward_block(ost_supernode block, bool single, ost_vec4 *x)
{
    ost_vec4 *own = &x[block.rows[0]];
    int64_t height = block.height;
    int32_t c = 0;
    for (; c + 4 <= block.width; c += 4) {
        forward_diagonal(block, single, c, c + 4, own);
        int64_t column = c * height;
        f64x4 x0 = f64x4_load(own[c].lane), x1 = f64x4_load(own[c + 1].lane);
        f64x4 x2 = f64x4_load(own[c + 2].lane), x3 = f64x4_load(own[c + 3].lane);
        for (int64_t r = c + 4; r < height; r++) {
            double *row = x[block.rows[r]].lane;
            f64x4 sum =
                f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r)), x0, f64x4_load(row));
            sum = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r + height)), x1, sum);
            sum = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r + 2 * height)), x2,
                               sum);
            sum = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r + 3 * height)), x3,
                               sum);
            f64x4_store(row, sum);
        }
    }
    forward_diagonal(block, single, c, block.width, own);
    for (; c < block.width; c++) {
        int64_t column = c * height;
        f64x4 known = f64x4_load(own[c].lane);
        for (int32_t r = block.width; r < height; r++) {
            double *row = x[block.rows[r]].lane;
            f64x4_store(row, f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r)), known,
                                          f64x4_load(row)));
        }
    }
}

/* Back substitution within the diagonal block of columns `first` up to `end`. */
KERNEL void backward_diagonal(ost_supernode block, bool single, int32_t first, int32_t end,
                              ost_vec4 *own)
{
    for (int32_t c = end - 1; c >= first; c--) {
        int64_t column = (int64_t)c * block.height;
        f64x4 sum = f64x4_load(own[c].lane);
        for (int32_t r = c + 1; r < end; r++)
            sum = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r)),
                               f64x4_load(own[r].lane), sum);
        f64x4_store(own[c].lane,
                    f64x4_mul(sum, f64x4_splat(1 / entry_of(block, single, column + c))));
    }
}

KERNEL void backward_block(ost_supernode block, bool single, ost_vec4 *x)
{
    ost_vec4 *own = &x[block.rows[0]];
    int64_t height = block.height;
    int32_t grouped = block.width - block.width % 4;
    for (int32_t c = grouped; c < block.width; c++) {
        int64_t column = c * height;
        f64x4 sum = f64x4_load(own[c].lane);
        for (int32_t r = block.width; r < height; r++)
            sum = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r)),
                               f64x4_load(x[block.rows[r]].lane), sum);
        f64x4_store(own[c].lane, sum);
    }
    backward_diagonal(block, single, grouped, block.width, own);
    for (int32_t c = grouped - 4; c >= 0; c -= 4) {
        int64_t column = c * height;
        f64x4 x0 = f64x4_load(own[c].lane), x1 = f64x4_load(own[c + 1].lane);
        f64x4 x2 = f64x4_load(own[c + 2].lane), x3 = f64x4_load(own[c + 3].lane);
        for (int64_t r = c + 4; r < height; r++) {
            f64x4 row = f64x4_load(x[block.rows[r]].lane);
            x0 = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r)), row, x0);
            x1 = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r + height)), row, x1);
            x2 = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r + 2 * height)), row,
                              x2);
            x3 = f64x4_fnmadd(f64x4_splat(entry_of(block, single, column + r + 3 * height)), row,
                              x3);
        }
        f64x4_store(own[c].lane, x0), f64x4_store(own[c + 1].lane, x1);
        f64x4_store(own[c + 2].lane, x2), f64x4_store(own[c + 3].lane, x3);
        backward_diagonal(block, single, c, c + 4, own);
    }
}
