#include "geom/influences.h"

#include <math.h>
#include <stdlib.h>

#include "base/check.h"

static bool comes_before(ost_influence a, ost_influence b)
{
    return a.value > b.value || (a.value == b.value && a.joint < b.joint);
}

static int compare(const void *left, const void *right)
{
    ost_influence a = *(const ost_influence *)left, b = *(const ost_influence *)right;
    return comes_before(b, a) - comes_before(a, b);
}

void ost_sort_influences(ost_influence *row, int32_t count)
{
    if (count > 32) {
        qsort(row, (size_t)count, sizeof *row, compare);
        return;
    }
    for (int32_t i = 1; i < count; i++) {
        ost_influence moved = row[i];
        int32_t place = i;
        for (; place > 0 && comes_before(moved, row[place - 1]); place--)
            row[place] = row[place - 1];
        row[place] = moved;
    }
}

void ost_store_row(const ost_influence *row, int32_t count, const ost_weights *weights,
                   int32_t vertex)
{
    double sum = 0;
    for (int32_t i = 0; i < count && i < weights->width; i++)
        sum += row[i].value;
    int64_t first = (int64_t)vertex * weights->width;
    for (int32_t i = 0; i < weights->width; i++) {
        float value = i < count && sum > 0 ? (float)(row[i].value / sum) : 0;
        weights->joints[first + i] = value > 0 ? row[i].joint : 0;
        weights->values[first + i] = value;
    }
}

ost_status ost_check_weights(const ost_weights *weights, ost_error *error)
{
    for (int64_t i = 0; i < (int64_t)weights->vertex_count * weights->width; i++) {
        if (!(weights->values[i] >= 0 && weights->values[i] <= OST_LARGEST_VALUE))
            return OST_REJECT(error,
                              "vertex %ld has weight %g; weights must be finite and not negative",
                              (long)(i / weights->width), (double)weights->values[i]);
    }
    return ost_check_indices("joints", weights->joints, weights->vertex_count, weights->width,
                             weights->joint_count, "joints", error);
}

ost_status ost_tidy_weights(const ost_weights *given, const ost_weights *canonical,
                            ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_check_weights(given, error));
    ost_influence *row = OST_TEMP(memory, ost_influence, given->width);
    int32_t *slot =
        /* By joint: its index in `row`, if the joint is there. */
        OST_TEMP(memory, int32_t, given->joint_count);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t v = 0; v < given->vertex_count; v++) {
        int32_t count = 0;
        for (int64_t i = (int64_t)v * given->width; i < (int64_t)(v + 1) * given->width; i++) {
            int32_t joint = given->joints[i];
            if (given->values[i] == 0)
                continue;
            if (slot[joint] >= count || row[slot[joint]].joint != joint) {
                slot[joint] = count;
                row[count++] = (ost_influence){joint, 0};
            }
            row[slot[joint]].value += given->values[i];
        }
        ost_sort_influences(row, count);
        ost_store_row(row, count, canonical, v);
    }
    return OST_OK;
}

ost_status ost_quantize_weights(const ost_weights *weights, int32_t total, int32_t *steps,
                                ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_check_weights(weights, error));
    ost_influence *remainders = OST_TEMP(memory, ost_influence, weights->width);
    if (memory->failed)
        return OST_NO_MEMORY;

    /* The largest remainder method: round down, and then give the remaining steps to the influences
     * with the largest remainders. */
    int32_t width = weights->width;
    for (int64_t first = 0; first < (int64_t)weights->vertex_count * width; first += width) {
        double sum = 0;
        for (int32_t i = 0; i < width; i++)
            sum += weights->values[first + i];
        int32_t left = sum > 0 ? total : 0;
        for (int32_t i = 0; i < width; i++) {
            double exact = sum > 0 ? weights->values[first + i] / sum * total : 0;
            steps[first + i] = (int32_t)exact;
            remainders[i] = (ost_influence){i, (float)(exact - floor(exact))};
            left -= steps[first + i];
        }
        ost_sort_influences(remainders, width);
        for (int32_t i = 0; i < left && i < width; i++)
            steps[first + remainders[i].joint]++;
    }
    return OST_OK;
}
