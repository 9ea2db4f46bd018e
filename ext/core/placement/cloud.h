/* Point clouds of the surface that can be seen from outside, and their patches. Hidden layers and
 * the winding of faces play no part, so a dirty mesh gives the cloud that a clean one does. */
#pragma once
#include "placement/proxy.h"

typedef struct {
    float position[3];
    float normal[3]; /* It has length 1, and points to the open side. */
} ost_cloud_point;

typedef struct {
    ost_vec3 centre; /* Only the surface within this ball is sampled. */
    double radius;
    int32_t count;
    ost_cloud_point *points; /* Caller-owned. Any run of them is spread evenly by area. */
    int32_t *vertices;       /* Caller-owned, by point: the mesh's nearest vertex on its face. */
} ost_cloud;

/* Fills the cloud, and sets `*found` to its count of distinct points. If too few were found, they
 * repeat. If none was, the cloud is left as it was. */
OST_MUST_USE ost_status ost_sample_cloud(const ost_proxy *proxy, const ost_cloud *cloud,
                                         int32_t *found, ost_memory *memory);

/* Groups points into patches, by farthest-point sampling from the first point and then nearest
 * neighbours. `count` must be at least `patch_size`.
 *   members   caller-owned, by patch: `patch_size` points, nearest to the patch's seed first */
OST_MUST_USE ost_status ost_group_points(const ost_cloud_point *points, int32_t count,
                                         int32_t patch_count, int32_t patch_size, int32_t *members,
                                         ost_memory *memory);
