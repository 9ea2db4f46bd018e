/* A bounding-volume hierarchy over triangles, for rays and nearest points. Queries only read it,
 * so any number of threads may share one. Coordinates must fit a float. */
#pragma once
#include "base/memory.h"
#include "geom/mesh.h"
#include "math/lanes.h"

enum {
    OST_BVH_WIDTH = OST_LANES,
    OST_BVH_MAX_DEPTH = 48,
    OST_ANY_GROUP = -1,
};

/* The boxes of eight children side by side, to be tested in one go. A child is a leaf of `count`
 * triangles from order[first], or the node `first` if count is 0, or absent if count is -1. */
typedef struct {
    /* The boxes' low and high bounds, by axis and then by child. */
    float sides[2][3][OST_BVH_WIDTH];
    int32_t first[OST_BVH_WIDTH], count[OST_BVH_WIDTH];
} ost_bvh_node;

typedef struct {
    /* The caller sets these borrowed fields, and then calls ost_build_bvh. */
    const ost_vec3 *points;
    const ost_triangle *triangles;
    int32_t triangle_count;
    /* By point: its group, for queries that filter by group. May be NULL. */
    const int32_t *groups;

    int32_t node_count;
    ost_bvh_node *nodes; /* The root is first, and children come after their parents. */
    int32_t *order;      /* The triangles, with near ones together. */

    /* Copies of each leaf's triangles, side by side. A leaf has nine runs of `count` coordinates
     * from coordinates[9 first], and three runs of its corners' indices from corners[3 first]. The
     * floats only rule triangles out; the other triangles are tested in double precision. */
    float *coordinates;
    int32_t *corners;
} ost_bvh;

OST_MUST_USE ost_status ost_build_bvh(ost_bvh *bvh, ost_memory *memory);

typedef struct {
    ost_vec3 from, to;
    int32_t group;      /* Only triangles of this group count, or all with OST_ANY_GROUP. */
    int32_t skip_point; /* Triangles with this corner do not count; -1 for none. */
    /* The ray counts as clear once it has missed this many triangles, of any group; 0 for no limit.
     * The boxes of a fan's slivers all overlap, so every ray near one would test them all. */
    int32_t max_steps;
} ost_ray;

/* Whether a triangle lies between the ray's two ends. Either side of a triangle blocks, and so do
 * its edges. A triangle that only touches an end, or holds the ray in its plane, does not block. */
bool ost_ray_is_blocked(const ost_bvh *bvh, const ost_ray *ray);

/* Returns any one triangle that blocks the ray, or -1. */
int32_t ost_any_hit(const ost_bvh *bvh, const ost_ray *ray);

typedef struct {
    int32_t triangle; /* -1 if the ray is clear. */
    double fraction;  /* How far along the ray the hit is, from 0 to 1. */
} ost_hit;

/* The nearest of the triangles that block the ray. */
ost_hit ost_first_hit(const ost_bvh *bvh, const ost_ray *ray);

typedef struct {
    int32_t triangle; /* -1 if no triangle was found. */
    ost_vec3 point;
    double distance;
} ost_nearest;

/* The point of a triangle that is nearest to `point`. */
ost_vec3 ost_nearest_on_triangle(const ost_vec3 *points, ost_triangle triangle, ost_vec3 point);

ost_nearest ost_nearest_point(const ost_bvh *bvh, ost_vec3 point);

/* Whether any triangle is nearer to `point` than `distance`. The test is much quicker than finding
 * the nearest triangle. */
bool ost_is_near(const ost_bvh *bvh, ost_vec3 point, double distance);

/* Sets `*labels` to a temporary that has, for each child of each node, the one group that all its
 * triangles are in, or OST_ANY_GROUP. */
OST_MUST_USE ost_status ost_label_groups(const ost_bvh *bvh, int32_t **labels, ost_memory *memory);

typedef struct {
    ost_vec3 point;
    double within;
    bool any_will_do;
    const int32_t *labels; /* From ost_label_groups, to pass over `skip_group`; or NULL. */
    int32_t skip_group;
} ost_nearest_query;

/* The general form of ost_nearest_point and ost_is_near. */
ost_nearest ost_find_nearest(const ost_bvh *bvh, const ost_nearest_query *query);

/* The AVX2 forms of the ray query and the nearest-point query. */
#if OST_X86
ost_hit ost_trace_avx2(const ost_bvh *bvh, const ost_ray *ray, bool any_will_do);
ost_nearest ost_find_nearest_avx2(const ost_bvh *bvh, const ost_nearest_query *query);
#endif
