#include "base/cpu.h"
#include "geom/bvh.h"

enum { STACK_SIZE = OST_BVH_WIDTH * (OST_BVH_MAX_DEPTH + 1) };

/* Keeps rays from slipping between neighbours, and ends from blocking themselves. */
static const double EDGE_MARGIN = 1e-7, END_MARGIN = 1e-5;

/* Moeller and Trumbore 1997, with the division put off. Returns 1 if the ray passes by. */
static double crossing(const ost_vec3 *points, ost_triangle triangle, ost_vec3 from, ost_vec3 along)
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

/* Returns how many triangles it tried. */
static int32_t search_leaf(const ost_bvh *bvh, int32_t first, int32_t count, const ost_ray *ray,
                           ost_hit *hit)
{
    ost_vec3 along = ost_sub(ray->to, ray->from);
    int32_t tried = 0;
    for (int32_t i = first; i < first + count; i++) {
        ost_triangle triangle = bvh->triangles[bvh->order[i]];
        const int32_t *v = triangle.v;
        if (v[0] == ray->skip_point || v[1] == ray->skip_point || v[2] == ray->skip_point)
            continue;
        if (ray->group != OST_ANY_GROUP && bvh->groups[v[0]] != ray->group)
            continue;
        double fraction = crossing(bvh->points, triangle, ray->from, along);
        if (fraction < hit->fraction)
            *hit = (ost_hit){bvh->order[i], fraction};
        tried++;
    }
    return tried;
}

/* Never infinite, so that no slab test meets zero times infinity. */
static float reciprocal(double value)
{
    return (float)(1 / (fabs(value) > 1e-20 ? value : 1e-20));
}

/* The slab test on all four boxes, written for the compiler to vectorise. */
static void test_boxes(const ost_bvh_node *node, const float from[3], const float inverse[3],
                       float overlap[OST_BVH_WIDTH])
{
    OST_KEEP_LOOP
    for (int c = 0; c < OST_BVH_WIDTH; c++) {
        float enter = 0, leave = 1;
        for (int a = 0; a < 3; a++) {
            float low = (node->low[a][c] - from[a]) * inverse[a];
            float high = (node->high[a][c] - from[a]) * inverse[a];
            float sooner = low < high ? low : high, later = low > high ? low : high;
            enter = sooner > enter ? sooner : enter;
            leave = later < leave ? later : leave;
        }
        overlap[c] = leave * 1.000001F - enter;
    }
}

static ost_hit trace(const ost_bvh *bvh, const ost_ray *ray, bool any_will_do)
{
    ost_hit hit = {-1, 1};
    ost_vec3 along = ost_sub(ray->to, ray->from);
    float from[3] = {(float)ray->from.x, (float)ray->from.y, (float)ray->from.z};
    float inverse[3] = {reciprocal(along.x), reciprocal(along.y), reciprocal(along.z)};
    int32_t stack[STACK_SIZE];
    stack[0] = 0;
    int32_t missed = 0;
    for (int size = 1; size > 0 && (ray->patience == 0 || missed < ray->patience);) {
        const ost_bvh_node *node = &bvh->nodes[stack[--size]];
        float overlap[OST_BVH_WIDTH];
        test_boxes(node, from, inverse, overlap);
        for (int c = 0; c < OST_BVH_WIDTH; c++) {
            if (overlap[c] < 0)
                continue;
            if (node->count[c] == 0)
                stack[size++] = node->first[c];
            else
                missed += search_leaf(bvh, node->first[c], node->count[c], ray, &hit);
            if (any_will_do && hit.triangle >= 0)
                return hit;
        }
    }
    return hit;
}

bool ost_ray_is_blocked(const ost_bvh *bvh, const ost_ray *ray)
{
    return trace(bvh, ray, true).triangle >= 0;
}

ost_hit ost_first_hit(const ost_bvh *bvh, const ost_ray *ray)
{
    return trace(bvh, ray, false);
}

ost_vec3 ost_nearest_on_triangle(const ost_vec3 *points, ost_triangle triangle, ost_vec3 point)
{
    ost_vec3 normal = ost_normalize(ost_triangle_area_vector(points, triangle));
    ost_vec3 best = points[triangle.v[0]];
    bool above = true;
    for (int k = 0; k < 3; k++) {
        ost_vec3 a = points[triangle.v[k]], b = points[triangle.v[(k + 1) % 3]];
        above &= ost_dot(ost_area_vector(a, b, point), normal) > 0;
        ost_vec3 on_side = ost_nearest_on_segment(point, a, b);
        if (ost_distance(on_side, point) < ost_distance(best, point))
            best = on_side;
    }
    return above ? ost_add_scaled(point, normal, ost_dot(ost_sub(best, point), normal)) : best;
}

static double distance_to_child(const ost_bvh_node *node, int c, ost_vec3 p)
{
    return ost_distance(p, (ost_vec3){ost_clamp(p.x, node->low[0][c], node->high[0][c]),
                                      ost_clamp(p.y, node->low[1][c], node->high[1][c]),
                                      ost_clamp(p.z, node->low[2][c], node->high[2][c])});
}

typedef struct {
    int32_t first, count;
    double distance;
} pending;

/* Pushes the children so that the nearest comes off first. Returns the new size. */
static int push_children(const ost_bvh_node *node, ost_vec3 point, pending *stack, int size)
{
    int base = size;
    for (int c = 0; c < OST_BVH_WIDTH && node->count[c] >= 0; c++) {
        pending child = {node->first[c], node->count[c], distance_to_child(node, c, point)};
        int place = size++;
        for (; place > base && stack[place - 1].distance < child.distance; place--)
            stack[place] = stack[place - 1];
        stack[place] = child;
    }
    return size;
}

ost_nearest ost_nearest_point(const ost_bvh *bvh, ost_vec3 point)
{
    ost_nearest best = {.triangle = -1, .point = point, .distance = INFINITY};
    pending stack[STACK_SIZE];
    for (int size = push_children(&bvh->nodes[0], point, stack, 0); size > 0;) {
        pending top = stack[--size];
        if (top.distance >= best.distance)
            continue;
        if (top.count == 0)
            size = push_children(&bvh->nodes[top.first], point, stack, size);
        for (int32_t i = top.first; i < top.first + top.count; i++) {
            ost_vec3 found =
                ost_nearest_on_triangle(bvh->points, bvh->triangles[bvh->order[i]], point);
            double distance = ost_distance(found, point);
            if (distance < best.distance)
                best = (ost_nearest){bvh->order[i], found, distance};
        }
    }
    return best;
}
