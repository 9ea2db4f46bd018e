/* Builds the hierarchy top down, halving the box of the triangles' centres along its longest axis.
 * That builds several times faster than a surface-area heuristic, and Osteo casts only about one
 * ray for two triangles. */
#include <float.h>
#include <string.h>

#include "geom/bvh.h"

enum {
    LEAF_SIZE = OST_LANES,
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
    item *items, *scratch;
    int32_t node_count;
} bvh_build_work;

static const bounds EMPTY_BOUNDS = {{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}};

static void include(bounds *box, const float low[3], const float high[3])
{
    for (int a = 0; a < 3; a++) {
        box->low[a] = low[a] < box->low[a] ? low[a] : box->low[a];
        box->high[a] = high[a] > box->high[a] ? high[a] : box->high[a];
    }
}

/* Partitions a range of triangles in two, and returns where the second part starts.
 * Neither part is empty. */
static int32_t split(const bvh_build_work *work, range part, int depth)
{
    item *items = work->items, *scratch = work->scratch;
    int32_t size = part.end - part.begin, half = part.begin + size / 2;
    if (depth >= SPATIAL_DEPTH)
        return half;

    /* A sample of the centres places the splitting plane well enough. */
    bounds box = EMPTY_BOUNDS;
    for (int32_t i = part.begin; i < part.end; i += 1 + size / 16)
        include(&box, items[i].centre, items[i].centre);
    int axis = 0;
    for (int a = 1; a < 3; a++) {
        if (box.high[a] - box.low[a] > box.high[axis] - box.low[axis])
            axis = a;
    }
    float plane = (box.low[axis] + box.high[axis]) / 2;

    int32_t middle = part.begin;
    /* The partition has no branch to mispredict. */
    for (int32_t i = part.begin; i < part.end; i++) {
        bool before = items[i].centre[axis] < plane;
        items[middle] = scratch[i - middle] = items[i];
        middle += before;
    }
    memcpy(items + middle, scratch, (size_t)(part.end - middle) * sizeof *items);
    return middle == part.begin || middle == part.end ? half : middle;
}

static bounds fill_leaf(const bvh_build_work *work, range part)
{
    const ost_bvh *bvh = work->bvh;
    int64_t count = part.end - part.begin;
    float *coordinates = bvh->coordinates + 9 * (int64_t)part.begin;
    int32_t *corners = bvh->corners + 3 * (int64_t)part.begin;
    ost_box box = ost_empty_box();
    for (int64_t i = 0; i < count; i++) {
        ost_triangle triangle = bvh->triangles[work->items[part.begin + i].triangle];
        for (int k = 0; k < 3; k++) {
            ost_vec3 point = bvh->points[triangle.v[k]];
            corners[k * count + i] = triangle.v[k];
            coordinates[(3 * k + 0) * count + i] = (float)point.x;
            coordinates[(3 * k + 1) * count + i] = (float)point.y;
            coordinates[(3 * k + 2) * count + i] = (float)point.z;
            ost_box_include(&box, point);
        }
    }
    /* The padding covers the rounding of the box, and of a ray that is tested against the box. */
    double pad = 4 * FLT_EPSILON * ost_max(ost_length(box.low), ost_length(box.high));
    return (bounds){
        {(float)(box.low.x - pad), (float)(box.low.y - pad), (float)(box.low.z - pad)},
        {(float)(box.high.x + pad), (float)(box.high.y + pad), (float)(box.high.z + pad)}};
}

/* Splits the largest part until there are eight parts, or all are small enough for leaves. Returns
 * the count of parts. */
static int divide(const bvh_build_work *work, range whole, int depth, range parts[OST_BVH_WIDTH])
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
        parts[largest].end = split(work, part, depth);
        parts[count++] = (range){parts[largest].end, part.end};
    }
    return whole.end > whole.begin ? count : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): OST_BVH_MAX_DEPTH bounds the depth. */
static bounds build_node(bvh_build_work *work, range whole, int depth)
{
    ost_bvh_node *node = &work->bvh->nodes[work->node_count++];
    range parts[OST_BVH_WIDTH];
    int count = divide(work, whole, depth, parts);

    bounds all = EMPTY_BOUNDS;
    for (int p = 0; p < OST_BVH_WIDTH; p++) {
        bounds box = EMPTY_BOUNDS;
        if (p >= count) {
            node->count[p] = -1;
        } else if (parts[p].end - parts[p].begin <= LEAF_SIZE) {
            node->first[p] = parts[p].begin;
            node->count[p] = parts[p].end - parts[p].begin;
            box = fill_leaf(work, parts[p]);
        } else {
            node->first[p] = work->node_count;
            box = build_node(work, parts[p], depth + 1);
        }
        for (int a = 0; a < 3; a++) {
            node->sides[0][a][p] = box.low[a];
            node->sides[1][a][p] = box.high[a];
        }
        include(&all, box.low, box.high);
    }
    return all;
}

ost_status ost_build_bvh(ost_bvh *bvh, ost_memory *memory)
{
    /* The count of nodes is bounded, because a node with a node below it has eight children, and
     * any other node but the root has over LEAF_SIZE triangles.
     * Pages that stay untouched cost nothing. */
    int32_t count = bvh->triangle_count;
    bvh->nodes = OST_KEEP(memory, ost_bvh_node, count / (OST_BVH_WIDTH - 1) + 1);
    bvh->order = OST_KEEP(memory, int32_t, count);
    bvh->coordinates = OST_KEEP(memory, float, 9 * (int64_t)count + OST_LANES);
    bvh->corners = OST_KEEP(memory, int32_t, 3 * (int64_t)count + OST_LANES);
    bvh_build_work work = {bvh, OST_TEMP(memory, item, count), OST_TEMP(memory, item, count), 0};
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t t = 0; t < count; t++) {
        ost_vec3 centre = ost_triangle_centre(bvh->points, bvh->triangles[t]);
        work.items[t] = (item){{(float)centre.x, (float)centre.y, (float)centre.z}, t};
    }
    build_node(&work, (range){0, count}, 0);
    bvh->node_count = work.node_count;
    for (int32_t i = 0; i < count; i++)
        bvh->order[i] = work.items[i].triangle;
    return OST_OK;
}

static int32_t label_of(const ost_bvh *bvh, const int32_t *labels, int64_t first, int32_t count)
{
    int32_t label =
        count > 0 ? bvh->groups[bvh->corners[3 * first]] : labels[first * OST_BVH_WIDTH];
    for (int32_t i = 1; i < count; i++)
        label = bvh->groups[bvh->corners[3 * first + i]] == label ? label : OST_ANY_GROUP;
    for (int c = 1; count == 0 && c < OST_BVH_WIDTH && bvh->nodes[first].count[c] >= 0; c++)
        label = labels[first * OST_BVH_WIDTH + c] == label ? label : OST_ANY_GROUP;
    return label;
}

ost_status ost_label_groups(const ost_bvh *bvh, int32_t **labels, ost_memory *memory)
{
    *labels = OST_TEMP(memory, int32_t, (int64_t)bvh->node_count *OST_BVH_WIDTH);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int64_t n = bvh->node_count - 1; n >= 0; n--) {
        const ost_bvh_node *node = &bvh->nodes[n];
        for (int c = 0; c < OST_BVH_WIDTH && node->count[c] >= 0; c++)
            (*labels)[n * OST_BVH_WIDTH + c] =
                label_of(bvh, *labels, node->first[c], node->count[c]);
    }
    return OST_OK;
}
