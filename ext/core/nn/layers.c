#include "nn/layers.h"

#include <math.h>

#include "nn/layers_kernels.h"

void ost_apply_dense(const ost_dense *layer, ost_tensor in, int32_t count, ost_tensor out,
                     int flags)
{
#if OST_X86
    if (ost_use_avx2()) {
        ost_apply_dense_avx2(layer, in, count, out, flags);
        return;
    }
#endif
    apply_dense(&(dense_call){layer, in, out, flags}, count);
}

void ost_apply_pooling(const ost_pooling *pooling, int32_t first, int32_t count, ost_tensor in,
                       ost_tensor out)
{
#if OST_X86
    if (ost_use_avx2()) {
        ost_apply_pooling_avx2(pooling, first, count, in, out);
        return;
    }
#endif
    apply_pooling(pooling, first, count, in, out);
}

ost_status ost_reserve_pooling(int32_t row_count, int64_t capacity, ost_pooling *pooling,
                               ost_memory *memory)
{
    capacity = capacity <= INT32_MAX ? capacity : -1;
    *pooling = (ost_pooling){
        .row_count = row_count,
        .capacity = (int32_t)capacity,
        .begins = OST_KEEP(memory, int32_t, row_count),
        .ends = OST_KEEP(memory, int32_t, row_count),
        .columns = OST_KEEP(memory, int32_t, capacity),
        .weights = OST_KEEP(memory, float, capacity),
    };
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

ost_status ost_pool_by_key(const int32_t *rows, const float *weights, int32_t count,
                           int32_t row_count, ost_pooling *pooling, ost_memory *memory)
{
    OST_TRY(ost_reserve_pooling(row_count, count, pooling, memory));
    for (int32_t i = 0; i < count; i++) {
        if (rows[i] >= 0)
            pooling->ends[rows[i]]++;
    }
    for (int32_t r = 0, next = 0; r < row_count; r++) {
        pooling->begins[r] = next;
        next += pooling->ends[r];
        pooling->ends[r] = pooling->begins[r];
    }
    for (int32_t i = 0; i < count; i++) {
        if (rows[i] >= 0)
            ost_link(pooling, rows[i], i, weights ? weights[i] : 1);
    }
    return OST_OK;
}

void ost_normalize_pooling(const ost_pooling *pooling)
{
    for (int32_t r = 0; r < pooling->row_count; r++) {
        double sum = 0;
        for (int32_t e = pooling->begins[r]; e < pooling->ends[r]; e++)
            sum += pooling->weights[e];
        for (int32_t e = pooling->begins[r]; sum > 0 && e < pooling->ends[r]; e++)
            pooling->weights[e] = (float)(pooling->weights[e] / sum);
    }
}

void ost_softmax(float *values, int32_t count, int32_t stride)
{
    int64_t end = (int64_t)count * stride;
    float largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < end; i += stride)
        largest = values[i] > largest ? values[i] : largest;
    /* Flooring the exponent at -30 keeps subnormal numbers, which are slow, out of later layers. */
    for (int64_t i = 0; i < end; i += stride)
        sum += values[i] = expf(values[i] - largest > -30 ? values[i] - largest : -30);
    for (int64_t i = 0; i < end; i += stride)
        values[i] /= sum;
}
