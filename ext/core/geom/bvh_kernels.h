/* Walks through the tree, testing eight boxes or triangles at a time. See math/simd.h. */
#pragma once
#include <float.h>

#include "geom/bvh.h"
#include "math/simd_vec3.h"

enum { STACK_SIZE = OST_BVH_WIDTH * (OST_BVH_MAX_DEPTH + 1), ALL_LANES = (1 << OST_LANES) - 1 };

/* Keeps rays from slipping between neighbours, and ends from blocking themselves. */
static const double EDGE_MARGIN = 1e-7, END_MARGIN = 1e-5;

/* Moeller and Trumbore 1997, with the division put off. Returns 1 if the ray passes by. */
KERNEL double crossing(const ost_vec3 *points, ost_triangle triangle, ost_vec3 from, ost_vec3 along)
{
    ost_vec3 a = points[triangle.v[0]];
    ost_vec3 ab = ost_sub(points[triangle.v[1]], a), ac = ost_sub(points[triangle.v[2]], a);
    ost_vec3 normal = ost_cross(ab, ac), offset = ost_sub(from, a);
    ost_vec3 moment = ost_cross(offset, along);
    double whole = -ost_dot(along, normal), sign = whole < 0 ? -1 : 1;
    double u = sign * ost_dot(ac, moment), v = -sign * ost_dot(ab, moment);
    double t = sign * ost_dot(offset, normal);
    whole *= sign;
    double margin = EDGE_MARGIN * whole;
    if (ost_min(ost_min(u, v), whole - u - v) < -margin)
        return 1;
    bool grazes = whole * whole <= 1e-10 * ost_dot(along, along) * ost_dot(normal, normal);
    return !grazes && t > END_MARGIN * whole && t < (1 - END_MARGIN) * whole ? t / whole : 1;
}

typedef struct {
    vec3x8 from, along;
    vec3x8 inverse;      /* Of `along`. */
    f32x8 start, length; /* The extents of `from` and `along`. */
    int enter[3];        /* By axis: where in a node the side that it meets first is. */
} wide_ray;

/* Never infinite, so that no slab test meets zero times infinity. */
KERNEL f32x8 reciprocal(double value)
{
    return f32x8_splat((float)(1 / (fabs(value) > 1e-20 ? value : 1e-20)));
}

KERNEL wide_ray widen(ost_vec3 from, ost_vec3 along)
{
    wide_ray ray = {.from = vec3x8_splat(from), .along = vec3x8_splat(along)};
    ray.inverse = (vec3x8){reciprocal(along.x), reciprocal(along.y), reciprocal(along.z)};
    ray.start = vec3x8_norm1(ray.from), ray.length = vec3x8_norm1(ray.along);
    ray.enter[0] = along.x < -1e-20, ray.enter[1] = along.y < -1e-20;
    ray.enter[2] = along.z < -1e-20;
    return ray;
}

/* How far along the ray it meets one side of each box. */
KERNEL vec3x8 meet_sides(const ost_bvh_node *node, const wide_ray *ray, int leaving)
{
    vec3x8 sides = {f32x8_load(node->sides[ray->enter[0] ^ leaving][0]),
                    f32x8_load(node->sides[ray->enter[1] ^ leaving][1]),
                    f32x8_load(node->sides[ray->enter[2] ^ leaving][2])};
    return vec3x8_mul(vec3x8_sub(sides, ray->from), ray->inverse);
}

/* The slab test. An absent child's box is inside out, so no ray meets it. */
KERNEL unsigned boxes_met(const ost_bvh_node *node, const wide_ray *ray)
{
    vec3x8 in = meet_sides(node, ray, 0), out = meet_sides(node, ray, 1);
    f32x8 enter = f32x8_max(f32x8_max(in.x, in.y), f32x8_max(in.z, f32x8_splat(0)));
    f32x8 leave = f32x8_min(f32x8_min(out.x, out.y), f32x8_min(out.z, f32x8_splat(1)));
    return ~f32x8_lt_mask(f32x8_mul(leave, f32x8_splat(1.000001F)), enter) & ALL_LANES;
}

/* The five figures of `crossing` have one sign where there is a hit. A triangle is ruled out if
 * they differ by more than rounding can explain. The margin overflows before they do. */
KERNEL unsigned triangles_missed(const float *places, int64_t count, const wide_ray *ray)
{
    vec3x8 a = vec3x8_load(places, count), offset = vec3x8_sub(ray->from, a);
    vec3x8 ab = vec3x8_sub(vec3x8_load(places + 3 * count, count), a);
    vec3x8 ac = vec3x8_sub(vec3x8_load(places + 6 * count, count), a);
    vec3x8 normal = vec3x8_cross(ab, ac), moment = vec3x8_cross(offset, ray->along);
    f32x8 zero = f32x8_splat(0), whole = f32x8_sub(zero, vec3x8_dot(ray->along, normal));
    f32x8 u = vec3x8_dot(ac, moment), v = f32x8_sub(zero, vec3x8_dot(ab, moment)),
          w = f32x8_sub(whole, f32x8_add(u, v));
    f32x8 t = vec3x8_dot(offset, normal), rest = f32x8_sub(whole, t);
    f32x8 least = f32x8_min(f32x8_min(f32x8_min(u, v), f32x8_min(t, rest)), w);
    f32x8 most = f32x8_max(f32x8_max(f32x8_max(u, v), f32x8_max(t, rest)), w);

    f32x8 reach = f32x8_add(vec3x8_norm1(offset), f32x8_add(vec3x8_norm1(ab), vec3x8_norm1(ac)));
    f32x8 volume =
        f32x8_mul(f32x8_mul(f32x8_add(ray->start, reach), reach), f32x8_add(ray->length, reach));
    f32x8 margin = f32x8_fmadd(volume, f32x8_splat(8 * FLT_EPSILON), f32x8_splat(FLT_MIN));
    return f32x8_lt_mask(least, f32x8_sub(zero, margin)) & f32x8_lt_mask(margin, most);
}

KERNEL void search_leaf(const ost_bvh *bvh, int64_t first, int64_t count, const ost_ray *ray,
                        const wide_ray *lanes, ost_hit *hit)
{
    const int32_t *corners = bvh->corners + 3 * first;
    unsigned passed = i32x8_eq_mask(corners, ray->skip_point) |
                      i32x8_eq_mask(corners + count, ray->skip_point) |
                      i32x8_eq_mask(corners + 2 * count, ray->skip_point) |
                      triangles_missed(bvh->places + 9 * first, count, lanes);
    for (unsigned left = ~passed & ((1U << count) - 1); left; left &= left - 1) {
        int i = ost_first_lane(left);
        ost_triangle triangle = {{corners[i], corners[count + i], corners[2 * count + i]}};
        if (ray->group != OST_ANY_GROUP && bvh->groups[triangle.v[0]] != ray->group)
            continue;
        double fraction = crossing(bvh->points, triangle, ray->from, ost_sub(ray->to, ray->from));
        if (fraction < hit->fraction)
            *hit = (ost_hit){bvh->order[first + i], fraction};
    }
}

KERNEL ost_hit trace(const ost_bvh *bvh, const ost_ray *ray, bool any_will_do)
{
    ost_hit hit = {-1, 1};
    wide_ray lanes = widen(ray->from, ost_sub(ray->to, ray->from));
    int32_t nodes[STACK_SIZE], missed = 0;
    nodes[0] = 0;
    for (int size = 1; size > 0 && (ray->max_steps == 0 || missed < ray->max_steps);) {
        const ost_bvh_node *node = &bvh->nodes[nodes[--size]];
        unsigned met = boxes_met(node, &lanes), inner = i32x8_eq_mask(node->count, 0);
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
    f32x8 slack; /* For the rounding of the point, and of what is near it. */
    ost_nearest best;
    double square; /* Of its distance. */
} approach;

/* No more than the square of the distance to each box, and never infinite. */
KERNEL f32x8 least_squares(const approach *search, vec3x8 low, vec3x8 high)
{
    vec3x8 gap = vec3x8_max(vec3x8_sub(low, search->lanes), vec3x8_sub(search->lanes, high));
    vec3x8 slack = {search->slack, search->slack, search->slack};
    gap = vec3x8_max(vec3x8_sub(gap, slack), vec3x8_splat((ost_vec3){0, 0, 0}));
    gap = vec3x8_min(gap, vec3x8_splat((ost_vec3){1e18, 1e18, 1e18}));
    return f32x8_mul(vec3x8_dot(gap, gap), f32x8_splat(1 - 16 * FLT_EPSILON));
}

KERNEL void approach_leaf(const ost_bvh *bvh, int64_t first, int64_t count, approach *search)
{
    const float *places = bvh->places + 9 * first;
    const int32_t *corners = bvh->corners + 3 * first;
    vec3x8 a = vec3x8_load(places, count), b = vec3x8_load(places + 3 * count, count),
           c = vec3x8_load(places + 6 * count, count);
    f32x8 bounds =
        least_squares(search, vec3x8_min(vec3x8_min(a, b), c), vec3x8_max(vec3x8_max(a, b), c));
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
} pending;

/* Pushes the children so that the nearest comes off first. Returns the new size. */
KERNEL int push_children(const ost_bvh *bvh, int64_t index, const approach *search, pending *stack,
                         int size)
{
    const ost_bvh_node *node = &bvh->nodes[index];
    f32x8 bounds = least_squares(search, vec3x8_load(node->sides[0][0], OST_BVH_WIDTH),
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
        stack[place] = (pending){node->first[c], node->count[c], squares[c]};
    }
    return size;
}

KERNEL ost_nearest find_nearest(const ost_bvh *bvh, const ost_nearest_query *query)
{
    ost_vec3 point = query->point;
    approach search = {.query = query, .point = point, .lanes = vec3x8_splat(point)};
    search.square = query->within * query->within;
    search.slack = f32x8_mul(vec3x8_norm1(search.lanes), f32x8_splat(2 * FLT_EPSILON));
    search.best = (ost_nearest){.triangle = -1, .point = point};
    pending stack[STACK_SIZE];
    stack[0] = (pending){0, 0, 0};
    for (int size = 1; size > 0 && (!query->any_will_do || search.best.triangle < 0);) {
        pending top = stack[--size];
        if (top.square >= search.square)
            continue;
        if (top.count == 0)
            size = push_children(bvh, top.first, &search, stack, size);
        else
            approach_leaf(bvh, top.first, top.count, &search);
    }
    search.best.distance = sqrt(search.square);
    return search.best;
}
