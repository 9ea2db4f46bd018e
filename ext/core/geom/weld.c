#include "geom/weld.h"

#include "base/groups.h"
#include "geom/grid.h"

/* Returns the first vertex that coincides with `vertex`, or `vertex` itself. Only that first vertex
 * is stored, so many coincident vertices cost no more to search than two. */
static int32_t find_or_insert(ost_grid *grid, int32_t vertex)
{
    int32_t near[OST_MAX_NEAR], first = vertex;
    for (int i = ost_grid_search(grid, grid->points[vertex], near) - 1; i >= 0; i--)
        first = near[i] < first ? near[i] : first;
    if (first == vertex)
        ost_grid_insert(grid, vertex);
    return first;
}

/* Where a vertex lies on its component. A vertex that is loose or has a weld id is UNUSED. */
enum { UNUSED, INTERIOR, ON_BOUNDARY };

typedef struct {
    const ost_mesh *mesh;
    const ost_edges *edges;
    uint8_t *location; /* By vertex: UNUSED, INTERIOR or ON_BOUNDARY. */
    /* By vertex: the first vertex of its cluster of coincident vertices,
     * and the first of its component. */
    int32_t *cluster, *component;
    ost_groups by_cluster, by_component;
} weld_work;

static int32_t size_of(const weld_work *work, int32_t component)
{
    return work->by_component.starts[component + 1] - work->by_component.starts[component];
}

/* Returns another vertex that coincides with `vertex` and lies in `component`, or -1. */
static int32_t counterpart(const weld_work *work, int32_t vertex, int32_t component)
{
    if (work->cluster[vertex] < 0)
        return -1;
    const int32_t *starts = work->by_cluster.starts + work->cluster[vertex];
    for (int32_t i = starts[0]; i < starts[1] && i < starts[0] + OST_MAX_NEAR; i++) {
        int32_t other = work->by_cluster.items[i];
        if (other != vertex && work->component[other] == component)
            return other;
    }
    return -1;
}

static bool lies_on(const weld_work *work, int32_t copy, int32_t original)
{
    for (int32_t i = work->by_component.starts[copy]; i < work->by_component.starts[copy + 1];
         i++) {
        if (counterpart(work, work->by_component.items[i], original) < 0)
            return false;
    }
    return true;
}

/* Returns the component of which the component of `vertex` is a copy, or -1. Of two equal
 * components the earlier is the original. A solid with no thickness, whose vertices coincide in
 * pairs, is a copy of itself. */
static int32_t find_original(const weld_work *work, int32_t vertex)
{
    const int32_t *starts = work->by_cluster.starts + work->cluster[vertex];
    int32_t copy = work->component[vertex];
    for (int32_t i = starts[0]; i < starts[1] && i < starts[0] + OST_MAX_NEAR; i++) {
        int32_t other = work->component[work->by_cluster.items[i]],
                surplus = size_of(work, other) - size_of(work, copy);
        if ((surplus > 0 || (surplus == 0 && other < copy)) && lies_on(work, copy, other))
            return other;
    }
    return starts[1] - starts[0] == 2 && lies_on(work, copy, copy) ? copy : -1;
}

/* Welds each component that is a copy to its original. A component with no interior vertex is
 * passed over: it may be one face of a flat-shaded mesh,
 * and it is welded along its boundary in any case. */
static ost_status weld_copies(weld_work *work, int32_t *twins, bool *copied, ost_memory *memory)
{
    int32_t count = work->mesh->vertex_count;
    /* By component: whether its original has been looked for. */
    bool *examined = OST_TEMP(memory, bool, count);
    work->component = OST_TEMP(memory, int32_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < count; v++)
        work->component[v] = v;
    for (int32_t e = 0; e < work->edges->count; e++)
        ost_join_sets(work->component, work->edges->ends[e].low, work->edges->ends[e].high);
    for (int32_t v = 0; v < count; v++)
        work->component[v] = ost_find_root(work->component, v);
    OST_TRY(ost_group_by_key(work->cluster, NULL, count, count, &work->by_cluster, memory));
    OST_TRY(ost_group_by_key(work->component, NULL, count, count, &work->by_component, memory));

    for (int32_t v = 0; v < count; v++) {
        int32_t copy = work->component[v];
        if (work->location[v] != INTERIOR || examined[copy])
            continue;
        examined[copy] = true;
        int32_t original = find_original(work, v);
        for (int32_t i = 0; original >= 0 && i < size_of(work, copy); i++) {
            int32_t member = work->by_component.items[work->by_component.starts[copy] + i];
            ost_join_sets(twins, member, counterpart(work, member, original));
            copied[member] = original != copy;
        }
    }
    for (int32_t v = 0; v < count; v++)
        twins[v] = ost_find_root(twins, v);
    return OST_OK;
}

static void classify_vertices(const weld_work *work)
{
    for (int32_t e = 0; e < work->edges->count; e++) {
        uint8_t location = ost_side_count(work->edges, e) == 1 ? ON_BOUNDARY : INTERIOR;
        int32_t ends[2] = {work->edges->ends[e].low, work->edges->ends[e].high};
        for (int k = 0; k < 2; k++) {
            if (work->mesh->weld_ids[ends[k]] == OST_WELD_BY_POSITION &&
                location > work->location[ends[k]])
                work->location[ends[k]] = location;
        }
    }
}

ost_status ost_find_twins(const ost_mesh *mesh, const ost_edges *edges, double tolerance,
                          int32_t *twins, bool *copied, ost_memory *memory)
{
    int32_t count = mesh->vertex_count;
    weld_work work = {.mesh = mesh,
                      .edges = edges,
                      .location = OST_TEMP(memory, uint8_t, count),
                      .cluster = OST_TEMP(memory, int32_t, count)};
    /* By weld id: the first vertex with that id, plus one. By cluster: its first boundary vertex,
     * plus one. */
    int32_t *first_with_id = OST_TEMP(memory, int32_t, count),
            *first_on_boundary = OST_TEMP(memory, int32_t, count);
    ost_grid grid = {.points = mesh->vertices, .tolerance = tolerance, .cell_size = 32 * tolerance};
    if (edges->count > 0)
        grid.origin = mesh->vertices[edges->ends[0].low];
    OST_TRY(ost_reserve_grid(&grid, count, memory));
    classify_vertices(&work);

    bool interior_coincides = false;
    for (int32_t v = 0; v < count; v++) {
        int32_t id = mesh->weld_ids[v], *first = NULL;
        int32_t cluster = work.cluster[v] =
            work.location[v] == UNUSED ? -1 : find_or_insert(&grid, v);
        if (id != OST_WELD_BY_POSITION)
            first = &first_with_id[id];
        else if (work.location[v] == ON_BOUNDARY)
            first = &first_on_boundary[cluster];
        if (first && !*first)
            *first = v + 1;
        twins[v] = first ? *first - 1 : v;
        interior_coincides |= work.location[v] == INTERIOR && cluster != v;
    }
    return interior_coincides ? weld_copies(&work, twins, copied, memory) : OST_OK;
}
