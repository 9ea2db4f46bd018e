#include "sparse/triangle.h"

#include <string.h>

#include "base/cpu.h"

enum {
    COLUMNS = 4, /* Of a tile at a time: as many sums as there are registers for. */
    BANDS = 4,   /* At a time, to share the reading of those above. */
};

static int64_t band_count(int32_t size)
{
    return ((int64_t)size + OST_BAND - 1) / OST_BAND;
}

ost_status ost_reserve_triangle(int32_t size, ost_lower_triangle *triangle, ost_memory *memory)
{
    int64_t bands = band_count(size);
    *triangle = (ost_lower_triangle){
        size, OST_TEMP(memory, ost_band_column, bands * (bands + 1) * (OST_BAND / 2))};
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

OST_INLINE void replace_tile(ost_lower_triangle triangle, int64_t p, int64_t q)
{
    const ost_band_column *rows = ost_band(triangle, p), *columns = ost_band(triangle, q);
    ost_band_column tile[OST_BAND];
    for (int first = 0; first < OST_BAND; first += COLUMNS) {
        ost_band_column sums[COLUMNS] = {0};
        for (int64_t k = 0; k < (q + 1) * OST_BAND; k++) {
            for (int c = 0; c < COLUMNS; c++) {
                for (int l = 0; l < OST_BAND; l++)
                    sums[c].row[l] += rows[k].row[l] * columns[k].row[first + c];
            }
        }
        memcpy(tile + first, sums, sizeof sums);
    }
    memcpy(ost_band(triangle, p) + q * OST_BAND, tile, sizeof tile);
}

/* A tile needs only the tiles to its left and above it, so they are replaced from the last back. */
OST_INLINE void square(ost_lower_triangle triangle)
{
    for (int64_t last = band_count(triangle.size) - 1; last >= 0; last -= BANDS) {
        for (int64_t q = last; q >= 0; q--) {
            for (int64_t p = last; p > last - BANDS && p >= q; p--)
                replace_tile(triangle, p, q);
        }
    }
}

#if OST_X86
OST_AVX2 static void square_avx2(ost_lower_triangle triangle)
{
    square(triangle);
}
#endif

void ost_square_triangle(ost_lower_triangle triangle)
{
#if OST_X86
    if (ost_use_avx2()) {
        square_avx2(triangle);
        return;
    }
#endif
    square(triangle);
}
