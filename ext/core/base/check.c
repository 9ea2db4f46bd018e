#include "base/check.h"

#include <math.h>

ost_status ost_check_finite(const char *name, const double *values, int64_t rows, int64_t width,
                            ost_error *error)
{
    for (int64_t i = 0; i < rows * width; i++) {
        if (fabs(values[i]) <= OST_LARGEST_VALUE)
            continue;
        if (isnan(values[i]))
            return OST_REJECT(error, "%s[%ld] holds NaN; every number must be finite", name,
                              (long)(i / width));
        return OST_REJECT(error, "%s[%ld] holds %g; every number must be finite and within %g",
                          name, (long)(i / width), values[i], OST_LARGEST_VALUE);
    }
    return OST_OK;
}

ost_status ost_check_indices(const char *name, const int32_t *indices, int64_t rows, int64_t width,
                             int32_t limit, const char *noun, ost_error *error)
{
    uint32_t any = 0; /* The first loop has no early exit, so it is vectorised. */
    for (int64_t i = 0; i < rows * width; i++)
        any |= (uint32_t)indices[i] >= (uint32_t)limit;
    for (int64_t i = 0; any && i < rows * width; i++) {
        if (indices[i] < 0 || indices[i] >= limit)
            return OST_REJECT(error, "%s[%ld] holds index %d, but there are %d %s, counted from 0",
                              name, (long)(i / width), indices[i], limit, noun);
    }
    return OST_OK;
}
