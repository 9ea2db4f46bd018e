#include "geom/bezier.h"

#include <string.h>

#include "base/check.h"

void ost_casteljau(double *work, int32_t order, int64_t dimension, ost_parameter at,
                   int32_t derivative)
{
    for (int32_t degree = order - 1; degree > 0; degree--) {
        bool differs = order - degree <= derivative;
        for (int64_t i = 0; i < degree * dimension; i++)
            work[i] = differs ? degree * (work[i + dimension] - work[i])
                              : at.rest * work[i] + at.t * work[i + dimension];
    }
    if (derivative >= order)
        memset(work, 0, (size_t)dimension * sizeof *work);
}

ost_status ost_evaluate_bezier(const ost_bezier_query *query, ost_memory *memory, ost_error *error)
{
    int64_t row = (int64_t)query->columns * query->dimension, size = query->rows * row;
    if (query->rows < 1 || query->columns < 1)
        return OST_REJECT(error, "there is no control point");
    OST_TRY(ost_check_finite("points", query->points, query->rows, row, error));
    OST_TRY(ost_check_finite("parameters", (const double *)query->places, query->count, 4, error));
    double *work = OST_TEMP(memory, double, size);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int64_t i = 0; i < query->count; i++) {
        memcpy(work, query->points, (size_t)size * sizeof *work);
        ost_casteljau(work, query->rows, row, query->places[2 * i], query->derivatives[0]);
        ost_casteljau(work, query->columns, query->dimension, query->places[2 * i + 1],
                      query->derivatives[1]);
        memcpy(query->values + i * query->dimension, work, (size_t)query->dimension * sizeof *work);
    }
    return OST_OK;
}
