#include "sparse/supernodal.h"

#if OST_X86
#include <immintrin.h>

typedef struct {
    __m256d low, high;
} wide;

OST_AVX2_INLINE wide load(const ost_lanes *row)
{
    return (wide){_mm256_loadu_pd(row->lane), _mm256_loadu_pd(row->lane + 4)};
}

OST_AVX2_INLINE void store(ost_lanes *row, wide value)
{
    _mm256_storeu_pd(row->lane, value.low);
    _mm256_storeu_pd(row->lane + 4, value.high);
}

/* sum - entry value */
OST_AVX2_INLINE wide take_away(wide sum, double entry, wide value)
{
    __m256d factor = _mm256_set1_pd(entry);
    return (wide){_mm256_fnmadd_pd(factor, value.low, sum.low),
                  _mm256_fnmadd_pd(factor, value.high, sum.high)};
}

OST_AVX2_INLINE wide divide(wide value, double pivot)
{
    __m256d factor = _mm256_set1_pd(1 / pivot);
    return (wide){_mm256_mul_pd(value.low, factor), _mm256_mul_pd(value.high, factor)};
}

OST_AVX2 static void forward(ost_supernode block, ost_lanes *x)
{
    for (int32_t c = 0; c < block.width; c++) {
        const double *column = block.values + (int64_t)c * block.height;
        wide known = divide(load(&x[block.rows[c]]), column[c]);
        store(&x[block.rows[c]], known);
        for (int32_t r = c + 1; r < block.height; r++)
            store(&x[block.rows[r]], take_away(load(&x[block.rows[r]]), column[r], known));
    }
}

OST_AVX2 static void backward(ost_supernode block, ost_lanes *x)
{
    for (int32_t c = block.width - 1; c >= 0; c--) {
        const double *column = block.values + (int64_t)c * block.height;
        /* Two sums hide the latency of the multiply-add. The rows solved last are read last. */
        wide even = load(&x[block.rows[c]]), odd = {_mm256_setzero_pd(), _mm256_setzero_pd()};
        int32_t r = block.height - 1;
        for (; r > c + 1; r -= 2) {
            even = take_away(even, column[r], load(&x[block.rows[r]]));
            odd = take_away(odd, column[r - 1], load(&x[block.rows[r - 1]]));
        }
        if (r > c)
            even = take_away(even, column[r], load(&x[block.rows[r]]));
        wide sum = {_mm256_add_pd(even.low, odd.low), _mm256_add_pd(even.high, odd.high)};
        store(&x[block.rows[c]], divide(sum, column[c]));
    }
}

const ost_substitution ost_substitution_avx2 = {forward, backward};
#endif
