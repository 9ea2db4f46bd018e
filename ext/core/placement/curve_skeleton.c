#include "placement/curve_skeleton.h"

#include "base/check.h"
#include "base/groups.h"
#include "base/heap.h"
#include "placement/volume.h"

/* A node reaches the voxels within this many of its radii, so that the corners of a box, or the
 * flanks of an oval trunk, do not become branches. */
static const double REACH = 1.6;

typedef struct {
    ost_curve_skeleton *tree;
    ost_volume volume;
    ost_memory *memory;
    /* The heap's cost is by voxel: how far it lies beyond the tree's reach, within the solid. */
    ost_heap beyond;
    int32_t *nearest_node; /* By voxel: the node that gives it that cost. */
    int32_t *previous;     /* By voxel: the next one on its path to a seed, or -1. */
    int32_t *node_of;      /* By voxel: its node plus one, or 0. */
    int32_t *path;
} tracing_work;

static double radius_at(const ost_volume *volume, int32_t voxel)
{
    /* A depth counts the dilation's cell, and half of the surface's. */
    return ost_max(volume->depths[voxel] - 1.5, 0.5) * volume->cell_size;
}

static int32_t add_node(tracing_work *job, int32_t voxel, int32_t parent)
{
    ost_curve_skeleton *tree = job->tree;
    int32_t node = tree->count++;
    tree->points[node] = ost_voxel_centre(&job->volume, voxel);
    tree->radii[node] = radius_at(&job->volume, voxel);
    tree->parents[node] = parent;
    job->node_of[voxel] = node + 1;
    if (-REACH * tree->radii[node] < job->beyond.cost[voxel]) {
        job->nearest_node[voxel] = node;
        ost_heap_push(&job->beyond, voxel, -REACH * tree->radii[node]);
    }
    return node;
}

/* Runs Dijkstra's algorithm from the queued voxels. If `is_medial`, a step costs less the deeper it
 * is, and `labels` gets each voxel's predecessor. Otherwise a step costs its length, and the queued
 * voxels' labels spread. */
static void spread_costs(const ost_volume *volume, ost_heap *heap, bool is_medial, int32_t *labels)
{
    while (heap->count > 0) {
        int32_t from = ost_heap_pop(heap);
        double depth = volume->depths[from];
        double slowness = is_medial ? 1 / (depth * depth * depth) : volume->cell_size;
        for (int n = 0; n < OST_VOXEL_NEIGHBOURS; n++) {
            int32_t to = volume->voxel_of[volume->cells[from] + volume->offsets[n]];
            double cost = heap->cost[from] + volume->steps[n] * slowness;
            if (to < 0 || cost >= heap->cost[to])
                continue;
            labels[to] = is_medial ? from : labels[from];
            ost_heap_push(heap, to, cost);
        }
    }
}

/* Finds the deepest voxel of the connected part that has most voxels. */
static ost_status find_deepest(const ost_volume *volume, int32_t *deepest, ost_memory *memory)
{
    int32_t *parts = OST_TEMP(memory, int32_t, volume->count);
    int32_t *sizes = OST_TEMP(memory, int32_t, volume->count), largest = 0;
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < volume->count; v++) {
        parts[v] = v;
        for (int n = 0; n < OST_VOXEL_NEIGHBOURS / 2; n++) {
            int32_t earlier = volume->voxel_of[volume->cells[v] + volume->offsets[n]];
            if (earlier >= 0)
                ost_join_sets(parts, v, earlier);
        }
    }
    for (int32_t v = 0; v < volume->count; v++) {
        int32_t part = parts[v] = ost_find_root(parts, v);
        largest = ++sizes[part] > sizes[largest] ? part : largest;
    }
    *deepest = largest;
    for (int32_t v = 0; v < volume->count; v++) {
        if (parts[v] == largest && volume->depths[v] > volume->depths[*deepest])
            *deepest = v;
    }
    return OST_OK;
}

/* Makes the roots, and finds each voxel's medial path to them. */
static ost_status plant_roots(tracing_work *job)
{
    const ost_volume *volume = &job->volume;
    ost_heap medial = ost_new_heap(volume->count, NULL, job->memory);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < volume->count; v++) {
        medial.cost[v] = job->beyond.cost[v] = INFINITY;
        job->previous[v] = -1;
    }
    for (int32_t s = 0; s <= job->tree->seed_count; s++) {
        int32_t voxel = -1;
        if (s < job->tree->seed_count)
            voxel = ost_voxel_at(volume, job->tree->seeds[s]);
        else if (job->tree->count == 0)
            OST_TRY(find_deepest(volume, &voxel, job->memory));
        if (voxel < 0 || job->node_of[voxel])
            continue;
        add_node(job, voxel, -1);
        ost_heap_push(&medial, voxel, 0);
    }
    spread_costs(volume, &medial, true, job->previous);
    return OST_OK;
}

/* Returns the voxel that lies farthest beyond the tree's reach, or -1 if none is far enough. */
static int32_t find_tip(const tracing_work *job)
{
    int32_t tip = -1;
    double farthest = job->tree->shortest_branch;
    for (int32_t v = 0; v < job->volume.count; v++) {
        if (job->beyond.cost[v] > farthest && isfinite(job->beyond.cost[v]))
            farthest = job->beyond.cost[tip = v];
    }
    return tip;
}

/* Adds the medial path from `tip` as far as the core of the tree, and joins it to the node there.
 */
static void add_branch(tracing_work *job, int32_t tip)
{
    const ost_curve_skeleton *tree = job->tree;
    int32_t length = 0, voxel = tip;
    for (; !job->node_of[voxel]; voxel = job->previous[voxel]) {
        double radius = tree->radii[job->nearest_node[voxel]];
        if (job->beyond.cost[voxel] + REACH * radius < radius / 2)
            break;
        job->path[length++] = voxel;
    }
    int32_t parent = job->node_of[voxel] ? job->node_of[voxel] - 1 : job->nearest_node[voxel];
    while (length > 0)
        parent = add_node(job, job->path[--length], parent);
}

ost_status ost_trace_curve_skeleton(const ost_proxy *proxy, ost_curve_skeleton *tree,
                                    ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_check_finite("seeds", (const double *)tree->seeds, tree->seed_count, 3, error));
    if (!(tree->shortest_branch > 0))
        return OST_REJECT(error, "the shortest branch must have a length");
    tracing_work job = {.tree = tree, .memory = memory};
    OST_TRY(ost_build_volume(proxy, &job.volume, memory));
    int32_t voxels = job.volume.count;
    job.beyond = ost_new_heap(voxels, NULL, memory);
    job.nearest_node = OST_TEMP(memory, int32_t, voxels);
    job.previous = OST_TEMP(memory, int32_t, voxels);
    job.node_of = OST_TEMP(memory, int32_t, voxels);
    job.path = OST_TEMP(memory, int32_t, voxels);
    tree->count = 0;
    tree->points = OST_KEEP(memory, ost_vec3, voxels);
    tree->radii = OST_KEEP(memory, double, voxels);
    tree->parents = OST_KEEP(memory, int32_t, voxels);
    if (memory->failed)
        return OST_NO_MEMORY;
    if (voxels == 0)
        return OST_OK;
    OST_TRY(plant_roots(&job));
    for (int branch = 0; branch < OST_MAX_BRANCHES; branch++) {
        spread_costs(&job.volume, &job.beyond, false, job.nearest_node);
        int32_t tip = find_tip(&job);
        if (tip < 0)
            break;
        add_branch(&job, tip);
    }
    return OST_OK;
}
