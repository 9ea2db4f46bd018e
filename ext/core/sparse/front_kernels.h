/* The dense elimination of a front, by tiles that fit the registers. See math/simd.h. */
#pragma once
#include <math.h>

#include "math/simd.h"
#include "sparse/multifrontal.h"

enum { TILE_VECTORS = OST_TILE_ROWS / 4 };

/* Returns the panel's entry in a row and its first column. The next column's is a tile further. */
KERNEL double *panel_row(const ost_front *front, int32_t row)
{
    int32_t within = row % OST_TILE_ROWS;
    return front->panel + (int64_t)(row - within) * front->width + within;
}

/* Sets `tile` to minus the outer product of the panel's first `depth` columns, at row `top` and
 * column `left`. */
KERNEL void multiply_tile(const ost_front *front, int32_t depth, int32_t top, int32_t left,
                          double tile[OST_TILE_COLUMNS][OST_TILE_ROWS])
{
    const double *rows = panel_row(front, top), *columns = panel_row(front, left);
    f64x4 sums[OST_TILE_COLUMNS][TILE_VECTORS];
    for (int c = 0; c < OST_TILE_COLUMNS; c++) {
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[c][v] = f64x4_splat(0);
    }
    for (int32_t k = 0; k < depth; k++, rows += OST_TILE_ROWS, columns += OST_TILE_ROWS) {
        for (int c = 0; c < OST_TILE_COLUMNS; c++) {
            for (int64_t v = 0; v < TILE_VECTORS; v++)
                sums[c][v] =
                    f64x4_fnmadd(f64x4_splat(columns[c]), f64x4_load(rows + 4 * v), sums[c][v]);
        }
    }
    for (int c = 0; c < OST_TILE_COLUMNS; c++) {
        for (int64_t v = 0; v < TILE_VECTORS; v++)
            f64x4_store(tile[c] + 4 * v, sums[c][v]);
    }
}

/* Subtracts the outer product of the panel's first `depth` columns from the tile at row `top` and
 * column `left`, but only in the columns `first` up to `end`. */
KERNEL void update_tile(const ost_front *front, int32_t depth, int32_t top, int32_t left,
                        int32_t first, int32_t end)
{
    double tile[OST_TILE_COLUMNS][OST_TILE_ROWS];
    multiply_tile(front, depth, top, left, tile);
    int32_t height = front->size - top < OST_TILE_ROWS ? front->size - top : OST_TILE_ROWS;
    for (int32_t c = left < first ? first : left; c < left + OST_TILE_COLUMNS && c < end; c++) {
        double *column = ost_front_column(front, c) + top;
        if (c <= top && height == OST_TILE_ROWS) {
            for (int r = 0; r < OST_TILE_ROWS; r++)
                column[r] += tile[c - left][r];
        } else {
            for (int32_t r = c > top ? c - top : 0; r < height; r++)
                column[r] += tile[c - left][r];
        }
    }
}

KERNEL void update_columns(const ost_front *front, int32_t depth, int32_t first, int32_t end)
{
    for (int32_t top = first - first % OST_TILE_ROWS; top < front->size; top += OST_TILE_ROWS) {
        for (int32_t left = first - first % OST_TILE_COLUMNS;
             left < end && left < top + OST_TILE_ROWS; left += OST_TILE_COLUMNS)
            update_tile(front, depth, top, left, first, end);
    }
}

KERNEL void copy_to_panel(const ost_front *front, int32_t c)
{
    const double *column = ost_front_column(front, c);
    for (int32_t top = c - c % OST_TILE_ROWS; top < front->size; top += OST_TILE_ROWS) {
        double *into = front->panel + (int64_t)top * front->width + (int64_t)c * OST_TILE_ROWS;
        if (c <= top && top + OST_TILE_ROWS <= front->size) {
            for (int r = 0; r < OST_TILE_ROWS; r++)
                into[r] = column[top + r];
        } else {
            for (int r = 0; r < OST_TILE_ROWS; r++)
                into[r] = top + r >= c && top + r < front->size ? column[top + r] : 0;
        }
    }
}

KERNEL bool factor_front_panel(const ost_front *front)
{
    int32_t size = front->size;
    for (int32_t c = 0; c < front->width; c++) {
        int32_t left = c - c % OST_TILE_COLUMNS, end = left + OST_TILE_COLUMNS;
        if (c == left && c > 0)
            update_columns(front, c, c, end < front->width ? end : front->width);
        double *column = ost_front_column(front, c);
        for (int32_t k = left; k < c; k++) {
            const double *earlier = ost_front_column(front, k), multiple = earlier[c];
            for (int32_t r = c; r < size; r++)
                column[r] -= multiple * earlier[r];
        }
        if (!(column[c] > 0 && isfinite(column[c])))
            return false;
        double scale = 1 / sqrt(column[c]);
        for (int32_t r = c; r < size; r++)
            column[r] *= scale;
        copy_to_panel(front, c);
    }
    return true;
}
