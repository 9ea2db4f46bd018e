/* The nearest point of a point cloud, at any distance. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/vec3.h"

/* Finds the point of `cloud` that is nearest to each query. The cloud should not repeat a point
 * many times, since a query tests every copy.
 *   nearest   caller-owned, by query: an index into `cloud`, or -1 if the cloud is empty */
OST_MUST_USE ost_status ost_find_nearest_points(const ost_vec3 *cloud, int32_t cloud_count,
                                                const ost_vec3 *queries, int32_t query_count,
                                                int32_t *nearest, ost_memory *memory,
                                                ost_error *error);
