#include "sparse/panels.h"

#include <math.h>
#include <string.h>

/* Entries below this are dropped, since they would only breed subnormal numbers, which some
 * processors are very slow with. */
static const double NEGLIGIBLE = 1e-25;

/* A column of the factor, from its diagonal down. */
typedef struct {
    int32_t height;
    const int32_t *rows;
    const double *values;
} column;

static void list_columns(const ost_supernodal *factor, int32_t size, column *columns)
{
    for (int32_t s = 0, j = 0; j < size; s++) {
        ost_supernode block = factor->supernodes[s];
        for (int32_t c = 0; c < block.width && j < size; c++)
            columns[j++] = (column){block.height - c, block.rows + c,
                                    block.values + (int64_t)c * block.height + c};
    }
}

/* Returns the width of the panel that starts at column `first`. A column's rows below the diagonal
 * are among its parent's, so equal counts mean equal patterns. */
static int32_t width_at(const column *columns, int32_t first, int32_t size)
{
    int32_t j = first;
    while (j + 1 < size && j + 1 - first < OST_PANEL_WIDTH &&
           columns[j].height == columns[j + 1].height + 1 && columns[j].rows[1] == j + 1)
        j++;
    return j + 1 - first;
}

static void pack_values(const column *columns, int32_t width, float *values)
{
    for (int32_t c = 0; c < width; c++) {
        const double *from = columns[c].values, scale = -1 / from[0];
        float *to = values + c * width + c;
        *to = (float)(scale * scale);
        for (int64_t r = 1; r < columns[c].height; r++)
            to[r * width] = from[r] * scale > NEGLIGIBLE ? (float)(from[r] * scale) : 0;
    }
}

ost_status ost_pack_panels(const ost_supernodal *factor, int32_t size, const int32_t *row_map,
                           ost_panels *packed, ost_memory *memory)
{
    column *columns = OST_TEMP(memory, column, size);
    if (memory->failed)
        return OST_NO_MEMORY;
    list_columns(factor, size, columns);
    int64_t panel_count = 0, row_count = 0, value_count = 0;
    for (int32_t j = 0, width; j < size; j += width, panel_count++) {
        width = width_at(columns, j, size);
        row_count += columns[j].height - width;
        value_count += (int64_t)columns[j].height * width;
    }
    *packed = (ost_panels){size, 0, OST_KEEP(memory, int32_t, size),
                           OST_KEEP(memory, ost_panel, panel_count)};
    int32_t *rows = OST_KEEP(memory, int32_t, row_count);
    float *values = OST_KEEP(memory, float, value_count);
    if (memory->failed)
        return OST_NO_MEMORY;

    memcpy(packed->original, factor->original, (size_t)size * sizeof *packed->original);
    for (int32_t j = 0, width; j < size; j += width) {
        width = width_at(columns, j, size);
        packed->panels[packed->count++] =
            (ost_panel){row_map ? row_map[j] : j, width, columns[j].height - width, rows, values};
        for (int32_t r = width; r < columns[j].height; r++)
            *rows++ = row_map ? row_map[columns[j].rows[r]] : columns[j].rows[r];
        pack_values(columns + j, width, values);
        values += (int64_t)columns[j].height * width;
    }
    return OST_OK;
}
