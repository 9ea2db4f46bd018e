#include "sparse/dense_lower.h"

#include <string.h>

#include "base/cpu.h"

enum {
    COLUMNS = 4, /* The columns of a tile that are summed at once, which fill the registers. */
    BANDS = 4,   /* The bands that are done together, to share reads of earlier bands. */
};

static int64_t band_count(int32_t size)
{
    return ((int64_t)size + OST_BAND - 1) / OST_BAND;
}

ost_status ost_reserve_dense_lower(int32_t size, ost_dense_lower *lower, ost_memory *memory)
{
    int64_t bands = band_count(size);
    *lower = (ost_dense_lower){
        size, OST_TEMP(memory, ost_band_column, bands * (bands + 1) * (OST_BAND / 2))};
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

OST_INLINE void replace_tile(ost_dense_lower lower, int64_t p, int64_t q)
{
    const ost_band_column *rows = ost_band(lower, p), *columns = ost_band(lower, q);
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
    memcpy(ost_band(lower, p) + q * OST_BAND, tile, sizeof tile);
}

/* A tile of L L' needs only the tiles of L to its left and above it, so tiles are replaced from the
 * last to the first. */
OST_INLINE void multiply_by_transpose(ost_dense_lower lower)
{
    for (int64_t last = band_count(lower.size) - 1; last >= 0; last -= BANDS) {
        for (int64_t q = last; q >= 0; q--) {
            for (int64_t p = last; p > last - BANDS && p >= q; p--)
                replace_tile(lower, p, q);
        }
    }
}

#if OST_X86
OST_AVX2 static void multiply_by_transpose_avx2(ost_dense_lower lower)
{
    multiply_by_transpose(lower);
}
#endif

void ost_dense_lower_times_transpose(ost_dense_lower lower)
{
#if OST_X86
    if (ost_use_avx2()) {
        multiply_by_transpose_avx2(lower);
        return;
    }
#endif
    multiply_by_transpose(lower);
}
