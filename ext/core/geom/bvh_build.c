/* Top down, halving the box of the triangles' centres along its longest axis. That builds several
 * times faster than a surface-area heuristic, and we cast about one ray for two triangles. */
#include <float.h>

#include "geom/bvh.h"

enum {
    LEAF_SIZE = 4,
    /* Deeper than this, ranges are halved by count, which ends within OST_BVH_MAX_DEPTH. */
    SPATIAL_DEPTH = OST_BVH_MAX_DEPTH - 16,
};

typedef struct {
    float centre[3];
    int32_t triangle;
} item;

typedef struct {
    int32_t begin, end;
} range;

typedef struct {
    float low[3], high[3];
} bounds;

typedef struct {
    ost_bvh *bvh;
    item *items;
    int32_t node_count;
} builder;

static const bounds NOTHING = {{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}};

static void include(bounds *box, const float low[3], const float high[3])
{
    for (int a = 0; a < 3; a++) {
        box->low[a] = low[a] < box->low[a] ? low[a] : box->low[a];
        box->high[a] = high[a] > box->high[a] ? high[a] : box->high[a];
    }
}

/* Returns where the second part starts. Neither part is empty. */
static int32_t split(item *items, range part, int depth)
{
    int32_t size = part.end - part.begin, half = part.begin + size / 2;
    if (depth >= SPATIAL_DEPTH)
        return half;

    /* A sample places the plane well enough. */
    bounds box = NOTHING;
    for (int32_t i = part.begin; i < part.end; i += 1 + size / 32)
        include(&box, items[i].centre, items[i].centre);
    int axis = 0;
    for (int a = 1; a < 3; a++) {
        if (box.high[a] - box.low[a] > box.high[axis] - box.low[axis])
            axis = a;
    }
    float plane = (box.low[axis] + box.high[axis]) / 2;

    int32_t middle = part.begin;
    for (int32_t i = part.begin; i < part.end; i++) { /* With no branch to mispredict. */
        item moved = items[i];
        bool before = items[i].centre[axis] < plane;
        items[i] = items[middle];
        items[middle] = moved;
        middle += before;
    }
    return middle == part.begin || middle == part.end ? half : middle;
}

static bounds leaf_bounds(const builder *state, range part)
{
    ost_box box = ost_empty_box();
    for (int32_t i = part.begin; i < part.end; i++) {
        ost_triangle triangle = state->bvh->triangles[state->items[i].triangle];
        for (int k = 0; k < 3; k++)
            ost_box_include(&box, state->bvh->points[triangle.v[k]]);
    }
    /* Wide enough for the rounding of the box, and of a ray that is tested against it. */
    double pad = 4 * FLT_EPSILON * ost_max(ost_length(box.low), ost_length(box.high));
    return (bounds){
        {(float)(box.low.x - pad), (float)(box.low.y - pad), (float)(box.low.z - pad)},
        {(float)(box.high.x + pad), (float)(box.high.y + pad), (float)(box.high.z + pad)}};
}

/* Splits the largest part until there are four, or all are leaves. */
static int divide(item *items, range whole, int depth, range parts[OST_BVH_WIDTH])
{
    int count = 1;
    parts[0] = whole;
    while (count < OST_BVH_WIDTH) {
        int largest = 0;
        for (int p = 1; p < count; p++) {
            if (parts[p].end - parts[p].begin > parts[largest].end - parts[largest].begin)
                largest = p;
        }
        range part = parts[largest];
        if (part.end - part.begin <= LEAF_SIZE)
            break;
        parts[largest].end = split(items, part, depth);
        parts[count++] = (range){parts[largest].end, part.end};
    }
    return whole.end > whole.begin ? count : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): OST_BVH_MAX_DEPTH bounds it. */
static bounds build_node(builder *state, range whole, int depth)
{
    ost_bvh_node *node = &state->bvh->nodes[state->node_count++];
    range parts[OST_BVH_WIDTH];
    int count = divide(state->items, whole, depth, parts);

    bounds all = NOTHING;
    for (int p = 0; p < OST_BVH_WIDTH; p++) {
        bounds box = NOTHING;
        if (p >= count) {
            node->count[p] = -1;
        } else if (parts[p].end - parts[p].begin <= LEAF_SIZE) {
            node->first[p] = parts[p].begin;
            node->count[p] = parts[p].end - parts[p].begin;
            box = leaf_bounds(state, parts[p]);
        } else {
            node->first[p] = state->node_count;
            box = build_node(state, parts[p], depth + 1);
        }
        for (int a = 0; a < 3; a++) {
            node->low[a][p] = box.low[a];
            node->high[a][p] = box.high[a];
        }
        include(&all, box.low, box.high);
    }
    return all;
}

ost_status ost_build_bvh(ost_bvh *bvh, ost_memory *memory)
{
    /* A node has four children or over LEAF_SIZE triangles in its leaves, which bounds the count.
     * Pages that stay untouched cost nothing. */
    int32_t count = bvh->triangle_count;
    bvh->nodes = OST_KEEP(memory, ost_bvh_node, count / 3 + 1);
    bvh->order = OST_KEEP(memory, int32_t, count);
    builder state = {.bvh = bvh, .items = OST_TEMP(memory, item, count)};
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t t = 0; t < count; t++) {
        ost_vec3 centre = ost_triangle_centre(bvh->points, bvh->triangles[t]);
        state.items[t] = (item){{(float)centre.x, (float)centre.y, (float)centre.z}, t};
    }
    build_node(&state, (range){0, count}, 0);
    for (int32_t i = 0; i < count; i++)
        bvh->order[i] = state.items[i].triangle;
    return OST_OK;
}
