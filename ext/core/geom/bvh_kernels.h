/* Traversals of the hierarchy, which test eight boxes or triangles at a time. See math/simd.h. */
#pragma once
#include <float.h>

#include "geom/bvh.h"
#include "math/simd_vec3.h"

enum { STACK_SIZE = OST_BVH_WIDTH * (OST_BVH_MAX_DEPTH + 1), ALL_LANES = (1 << OST_LANES) - 1 };

/* EDGE_MARGIN keeps rays from slipping between neighbouring triangles. END_MARGIN keeps a triangle
 * at a ray's end from blocking the ray. */
static const double EDGE_MARGIN = 1e-7, END_MARGIN = 1e-5;

/* Returns the fraction of the ray at which it hits the triangle, or 1 if it misses (Moeller and
 * Trumbore 1997, with the division put off). */
KERNEL double intersect_triangle(const ost_vec3 *points, ost_triangle triangle, ost_vec3 from,
                                 ost_vec3 direction)
{
    ost_vec3 a = points[triangle.v[0]];
    ost_vec3 ab = ost_sub(points[triangle.v[1]], a), ac = ost_sub(points[triangle.v[2]], a);
    ost_vec3 normal = ost_cross(ab, ac), offset = ost_sub(from, a);
    ost_vec3 moment = ost_cross(offset, direction);
    double determinant = -ost_dot(direction, normal), sign = determinant < 0 ? -1 : 1;
    double u = sign * ost_dot(ac, moment), v = -sign * ost_dot(ab, moment);
    double t = sign * ost_dot(offset, normal);
    determinant *= sign;
    double margin = EDGE_MARGIN * determinant;
    if (ost_min(ost_min(u, v), determinant - u - v) < -margin)
        return 1;
    bool grazes = determinant * determinant <=
                  1e-10 * ost_dot(direction, direction) * ost_dot(normal, normal);
    return !grazes && t > END_MARGIN * determinant && t < (1 - END_MARGIN) * determinant
               ? t / determinant
               : 1;
}

typedef struct {
    vec3x8 from, direction;
    vec3x8 inverse;                  /* The reciprocals of the direction's coordinates. */
    f32x8 from_norm, direction_norm; /* The 1-norms of `from` and `direction`. */
    int enter[3]; /* By axis: 0 if the ray enters boxes at the low side, else 1. */
} ray_x8;

/* Returns 1 / value, but never infinity, so that no slab test meets zero times infinity. */
KERNEL f32x8 reciprocal(double value)
{
    return f32x8_splat((float)(1 / (fabs(value) > 1e-20 ? value : 1e-20)));
}

KERNEL ray_x8 splat_ray(ost_vec3 from, ost_vec3 direction)
{
    ray_x8 ray = {.from = vec3x8_splat(from), .direction = vec3x8_splat(direction)};
    ray.inverse =
        (vec3x8){reciprocal(direction.x), reciprocal(direction.y), reciprocal(direction.z)};
    ray.from_norm = vec3x8_norm1(ray.from), ray.direction_norm = vec3x8_norm1(ray.direction);
    ray.enter[0] = direction.x < -1e-20, ray.enter[1] = direction.y < -1e-20;
    ray.enter[2] = direction.z < -1e-20;
    return ray;
}

/* Returns, by axis, the fraction of the ray at which it enters each box's slab, or leaves the slab
 * if `leaving`. */
KERNEL vec3x8 slab_fractions(const ost_bvh_node *node, const ray_x8 *ray, int leaving)
{
    vec3x8 sides = {f32x8_load(node->sides[ray->enter[0] ^ leaving][0]),
                    f32x8_load(node->sides[ray->enter[1] ^ leaving][1]),
                    f32x8_load(node->sides[ray->enter[2] ^ leaving][2])};
    return vec3x8_mul(vec3x8_sub(sides, ray->from), ray->inverse);
}

/* Returns a mask of the children whose boxes the ray meets, by the slab test. An absent child's box
 * is inside out, so no ray meets it. */
KERNEL unsigned boxes_hit(const ost_bvh_node *node, const ray_x8 *ray)
{
    vec3x8 in = slab_fractions(node, ray, 0), out = slab_fractions(node, ray, 1);
    f32x8 enter = f32x8_max(f32x8_max(in.x, in.y), f32x8_max(in.z, f32x8_splat(0)));
    f32x8 leave = f32x8_min(f32x8_min(out.x, out.y), f32x8_min(out.z, f32x8_splat(1)));
    return ~f32x8_lt_mask(f32x8_mul(leave, f32x8_splat(1.000001F)), enter) & ALL_LANES;
}

/* Returns a mask of the triangles that the ray surely misses. At a hit, the three barycentric
 * coordinates, t and 1 - t, all times the determinant, have one sign. A triangle is ruled out if
 * their signs differ by more than rounding can explain. The margin overflows before they do. */
KERNEL unsigned triangles_missed(const float *coordinates, int64_t count, const ray_x8 *ray)
{
    vec3x8 a = vec3x8_load(coordinates, count), offset = vec3x8_sub(ray->from, a);
    vec3x8 ab = vec3x8_sub(vec3x8_load(coordinates + 3 * count, count), a);
    vec3x8 ac = vec3x8_sub(vec3x8_load(coordinates + 6 * count, count), a);
    vec3x8 normal = vec3x8_cross(ab, ac), moment = vec3x8_cross(offset, ray->direction);
    f32x8 zero = f32x8_splat(0), determinant = f32x8_sub(zero, vec3x8_dot(ray->direction, normal));
    f32x8 u = vec3x8_dot(ac, moment), v = f32x8_sub(zero, vec3x8_dot(ab, moment)),
          w = f32x8_sub(determinant, f32x8_add(u, v));
    f32x8 t = vec3x8_dot(offset, normal), rest = f32x8_sub(determinant, t);
    f32x8 smallest = f32x8_min(f32x8_min(f32x8_min(u, v), f32x8_min(t, rest)), w);
    f32x8 largest = f32x8_max(f32x8_max(f32x8_max(u, v), f32x8_max(t, rest)), w);

    f32x8 extent = f32x8_add(vec3x8_norm1(offset), f32x8_add(vec3x8_norm1(ab), vec3x8_norm1(ac)));
    f32x8 volume = f32x8_mul(f32x8_mul(f32x8_add(ray->from_norm, extent), extent),
                             f32x8_add(ray->direction_norm, extent));
    f32x8 margin = f32x8_fmadd(volume, f32x8_splat(8 * FLT_EPSILON), f32x8_splat(FLT_MIN));
    return f32x8_lt_mask(smallest, f32x8_sub(zero, margin)) & f32x8_lt_mask(margin, largest);
}

KERNEL void search_leaf(const ost_bvh *bvh, int64_t first, int64_t count, const ost_ray *ray,
                        const ray_x8 *lanes, ost_hit *hit)
{
    const int32_t *corners = bvh->corners + 3 * first;
    unsigned passed = i32x8_eq_mask(corners, ray->skip_point) |
                      i32x8_eq_mask(corners + count, ray->skip_point) |
                      i32x8_eq_mask(corners + 2 * count, ray->skip_point) |
                      triangles_missed(bvh->coordinates + 9 * first, count, lanes);
    for (unsigned left = ~passed & ((1U << count) - 1); left; left &= left - 1) {
        int i = ost_first_lane(left);
        ost_triangle triangle = {{corners[i], corners[count + i], corners[2 * count + i]}};
        if (ray->group != OST_ANY_GROUP && bvh->groups[triangle.v[0]] != ray->group)
            continue;
        double fraction =
            intersect_triangle(bvh->points, triangle, ray->from, ost_sub(ray->to, ray->from));
        if (fraction < hit->fraction)
            *hit = (ost_hit){bvh->order[first + i], fraction};
    }
}

KERNEL ost_hit trace(const ost_bvh *bvh, const ost_ray *ray, bool any_will_do)
{
    ost_hit hit = {-1, 1};
    ray_x8 lanes = splat_ray(ray->from, ost_sub(ray->to, ray->from));
    int32_t nodes[STACK_SIZE], missed = 0;
    nodes[0] = 0;
    for (int size = 1; size > 0 && (ray->max_steps == 0 || missed < ray->max_steps);) {
        const ost_bvh_node *node = &bvh->nodes[nodes[--size]];
        unsigned met = boxes_hit(node, &lanes), inner = i32x8_eq_mask(node->count, 0);
        for (unsigned left = met & inner; left; left &= left - 1)
            nodes[size++] = node->first[ost_first_lane(left)];
        for (unsigned left = met & ~inner & ~i32x8_eq_mask(node->count, -1); left;
             left &= left - 1) {
            int c = ost_first_lane(left);
            search_leaf(bvh, node->first[c], node->count[c], ray, &lanes, &hit);
            if (any_will_do && hit.triangle >= 0)
                return hit;
            missed += node->count[c];
        }
    }
    return hit;
}

typedef struct {
    const ost_nearest_query *query;
    ost_vec3 point;
    vec3x8 lanes;
    f32x8 error_bound; /* A bound on the rounding of the query point, and of points near it. */
    ost_nearest best;
    double square; /* The squared distance to `best`. */
} nearest_work;

/* Returns a finite lower bound on the squared distance to each box. */
KERNEL f32x8 squared_distance_bounds(const nearest_work *search, vec3x8 low, vec3x8 high)
{
    vec3x8 gap = vec3x8_max(vec3x8_sub(low, search->lanes), vec3x8_sub(search->lanes, high));
    vec3x8 error_bound = {search->error_bound, search->error_bound, search->error_bound};
    gap = vec3x8_max(vec3x8_sub(gap, error_bound), vec3x8_splat((ost_vec3){0, 0, 0}));
    gap = vec3x8_min(gap, vec3x8_splat((ost_vec3){1e18, 1e18, 1e18}));
    return f32x8_mul(vec3x8_dot(gap, gap), f32x8_splat(1 - 16 * FLT_EPSILON));
}

KERNEL void nearest_in_leaf(const ost_bvh *bvh, int64_t first, int64_t count, nearest_work *search)
{
    const float *coordinates = bvh->coordinates + 9 * first;
    const int32_t *corners = bvh->corners + 3 * first;
    vec3x8 a = vec3x8_load(coordinates, count), b = vec3x8_load(coordinates + 3 * count, count),
           c = vec3x8_load(coordinates + 6 * count, count);
    f32x8 bounds = squared_distance_bounds(search, vec3x8_min(vec3x8_min(a, b), c),
                                           vec3x8_max(vec3x8_max(a, b), c));
    for (unsigned left = (1U << count) - 1;; left &= left - 1) {
        left &=
            f32x8_lt_mask(bounds, f32x8_splat((float)ost_clamp(search->square, FLT_MIN, FLT_MAX)));
        if (!left)
            return;
        int i = ost_first_lane(left);
        if (search->query->labels && bvh->groups[corners[i]] == search->query->skip_group)
            continue;
        ost_triangle triangle = {{corners[i], corners[count + i], corners[2 * count + i]}};
        ost_vec3 found = ost_nearest_on_triangle(bvh->points, triangle, search->point);
        double square = ost_dot(ost_sub(found, search->point), ost_sub(found, search->point));
        if (square < search->square) {
            search->best = (ost_nearest){bvh->order[first + i], found, 0};
            search->square = square;
        }
    }
}

typedef struct {
    int32_t first, count;
    float square;
} stack_entry;

/* Pushes a node's children so that the nearest is popped first. Returns the stack's new size. */
KERNEL int push_children(const ost_bvh *bvh, int64_t index, const nearest_work *search,
                         stack_entry *stack, int size)
{
    const ost_bvh_node *node = &bvh->nodes[index];
    f32x8 bounds = squared_distance_bounds(search, vec3x8_load(node->sides[0][0], OST_BVH_WIDTH),
                                           vec3x8_load(node->sides[1][0], OST_BVH_WIDTH));
    float squares[OST_BVH_WIDTH];
    f32x8_store(squares, bounds);
    unsigned left =
        f32x8_lt_mask(bounds, f32x8_splat((float)ost_clamp(search->square, FLT_MIN, FLT_MAX)));
    if (search->query->labels)
        left &= ~i32x8_eq_mask(search->query->labels + index * OST_BVH_WIDTH,
                               search->query->skip_group);
    int base = size;
    for (left &= ~i32x8_eq_mask(node->count, -1); left; left &= left - 1) {
        int c = ost_first_lane(left), place = size++;
        for (; place > base && stack[place - 1].square < squares[c]; place--)
            stack[place] = stack[place - 1];
        stack[place] = (stack_entry){node->first[c], node->count[c], squares[c]};
    }
    return size;
}

KERNEL ost_nearest find_nearest(const ost_bvh *bvh, const ost_nearest_query *query)
{
    ost_vec3 point = query->point;
    nearest_work search = {.query = query, .point = point, .lanes = vec3x8_splat(point)};
    search.square = query->within * query->within;
    search.error_bound = f32x8_mul(vec3x8_norm1(search.lanes), f32x8_splat(2 * FLT_EPSILON));
    search.best = (ost_nearest){.triangle = -1, .point = point};
    stack_entry stack[STACK_SIZE];
    stack[0] = (stack_entry){0, 0, 0};
    for (int size = 1; size > 0 && (!query->any_will_do || search.best.triangle < 0);) {
        stack_entry top = stack[--size];
        if (top.square >= search.square)
            continue;
        if (top.count == 0)
            size = push_children(bvh, top.first, &search, stack, size);
        else
            nearest_in_leaf(bvh, top.first, top.count, &search);
    }
    search.best.distance = sqrt(search.square);
    return search.best;
}
