/* Checks of input values. Each message names the argument and the element at fault. */
#pragma once
#include <stdint.h>

#include "base/status.h"

/* Larger numbers are refused, so that products of a few of them cannot overflow. */
#define OST_LARGEST_VALUE 1e30

/* Checks that all `rows` x `width` values are finite and within OST_LARGEST_VALUE. */
OST_MUST_USE ost_status ost_check_finite(const char *name, const double *values, int64_t rows,
                                         int64_t width, ost_error *error);

/* Checks that every index is in [0, limit). `noun` is what the indices count, as in "vertices". */
OST_MUST_USE ost_status ost_check_indices(const char *name, const int32_t *indices, int64_t rows,
                                          int64_t width, int32_t limit, const char *noun,
                                          ost_error *error);
