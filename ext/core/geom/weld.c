#include "geom/weld.h"

#include "base/groups.h"
#include "geom/grid.h"

/* Only the first vertex at each place is stored, so a heap of them costs no more than two. */
static int32_t find_or_insert(ost_grid *grid, int32_t vertex)
{
    int32_t near[OST_MOST_NEAR], first = vertex;
    for (int i = ost_grid_search(grid, grid->points[vertex], near) - 1; i >= 0; i--)
        first = near[i] < first ? near[i] : first;
    if (first == vertex)
        ost_grid_insert(grid, vertex);
    return first;
}

/* Where a vertex lies on its component. Those that are loose or have a weld id are UNUSED. */
enum { UNUSED, INTERIOR, ON_RIM };

typedef struct {
    const ost_mesh *mesh;
    const ost_edges *edges;
    uint8_t *position;          /* By vertex. */
    int32_t *place, *component; /* By vertex: the first at its place, and in its component. */
    ost_groups by_place, by_component;
} weld_work;

static int32_t size_of(const weld_work *job, int32_t component)
{
    return job->by_component.starts[component + 1] - job->by_component.starts[component];
}

/* Returns another vertex at the place of `vertex` that lies in `component`, or -1. */
static int32_t counterpart(const weld_work *job, int32_t vertex, int32_t component)
{
    if (job->place[vertex] < 0)
        return -1;
    const int32_t *starts = job->by_place.starts + job->place[vertex];
    for (int32_t i = starts[0]; i < starts[1] && i < starts[0] + OST_MOST_NEAR; i++) {
        int32_t other = job->by_place.items[i];
        if (other != vertex && job->component[other] == component)
            return other;
    }
    return -1;
}

static bool lies_on(const weld_work *job, int32_t copy, int32_t original)
{
    for (int32_t i = job->by_component.starts[copy]; i < job->by_component.starts[copy + 1]; i++) {
        if (counterpart(job, job->by_component.items[i], original) < 0)
            return false;
    }
    return true;
}

/* Returns the component that the one of `vertex` is a copy of, or -1. Of two equal components the
 * earlier is the original. A solid with no thickness, whose vertices coincide in pairs, is a copy
 * of itself. */
static int32_t find_original(const weld_work *job, int32_t vertex)
{
    const int32_t *starts = job->by_place.starts + job->place[vertex];
    int32_t copy = job->component[vertex];
    for (int32_t i = starts[0]; i < starts[1] && i < starts[0] + OST_MOST_NEAR; i++) {
        int32_t other = job->component[job->by_place.items[i]],
                surplus = size_of(job, other) - size_of(job, copy);
        if ((surplus > 0 || (surplus == 0 && other < copy)) && lies_on(job, copy, other))
            return other;
    }
    return starts[1] - starts[0] == 2 && lies_on(job, copy, copy) ? copy : -1;
}

/* A component with no interior vertex is passed over: it may be one face of a flat-shaded mesh, and
 * it is welded along its rim in any case. */
static ost_status weld_copies(weld_work *job, int32_t *twins, bool *copied, ost_memory *memory)
{
    int32_t count = job->mesh->vertex_count;
    bool *examined = OST_TEMP(memory, bool, count); /* By component. */
    job->component = OST_TEMP(memory, int32_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < count; v++)
        job->component[v] = v;
    for (int32_t e = 0; e < job->edges->count; e++)
        ost_join_sets(job->component, job->edges->ends[e].low, job->edges->ends[e].high);
    for (int32_t v = 0; v < count; v++)
        job->component[v] = ost_find_leader(job->component, v);
    OST_TRY(ost_group_by_key(job->place, NULL, count, count, &job->by_place, memory));
    OST_TRY(ost_group_by_key(job->component, NULL, count, count, &job->by_component, memory));

    for (int32_t v = 0; v < count; v++) {
        int32_t copy = job->component[v];
        if (job->position[v] != INTERIOR || examined[copy])
            continue;
        examined[copy] = true;
        int32_t original = find_original(job, v);
        for (int32_t i = 0; original >= 0 && i < size_of(job, copy); i++) {
            int32_t member = job->by_component.items[job->by_component.starts[copy] + i];
            ost_join_sets(twins, member, counterpart(job, member, original));
            copied[member] = original != copy;
        }
    }
    for (int32_t v = 0; v < count; v++)
        twins[v] = ost_find_leader(twins, v);
    return OST_OK;
}

static void find_positions(const weld_work *job)
{
    for (int32_t e = 0; e < job->edges->count; e++) {
        uint8_t position = ost_side_count(job->edges, e) == 1 ? ON_RIM : INTERIOR;
        int32_t ends[2] = {job->edges->ends[e].low, job->edges->ends[e].high};
        for (int k = 0; k < 2; k++) {
            if (job->mesh->weld_ids[ends[k]] == OST_WELD_BY_POSITION &&
                position > job->position[ends[k]])
                job->position[ends[k]] = position;
        }
    }
}

ost_status ost_find_twins(const ost_mesh *mesh, const ost_edges *edges, double tolerance,
                          int32_t *twins, bool *copied, ost_memory *memory)
{
    int32_t count = mesh->vertex_count;
    weld_work job = {.mesh = mesh,
                     .edges = edges,
                     .position = OST_TEMP(memory, uint8_t, count),
                     .place = OST_TEMP(memory, int32_t, count)};
    /* By weld id and by place: the first vertex with that id or on a rim there, plus one. */
    int32_t *first_with_id = OST_TEMP(memory, int32_t, count),
            *first_on_rim = OST_TEMP(memory, int32_t, count);
    ost_grid grid = {.points = mesh->vertices, .tolerance = tolerance, .cell_size = 32 * tolerance};
    if (edges->count > 0)
        grid.origin = mesh->vertices[edges->ends[0].low];
    OST_TRY(ost_reserve_grid(&grid, count, memory));
    find_positions(&job);

    bool interior_coincides = false;
    for (int32_t v = 0; v < count; v++) {
        int32_t id = mesh->weld_ids[v], *first = NULL;
        int32_t place = job.place[v] = job.position[v] == UNUSED ? -1 : find_or_insert(&grid, v);
        if (id != OST_WELD_BY_POSITION)
            first = &first_with_id[id];
        else if (job.position[v] == ON_RIM)
            first = &first_on_rim[place];
        if (first && !*first)
            *first = v + 1;
        twins[v] = first ? *first - 1 : v;
        interior_coincides |= job.position[v] == INTERIOR && place != v;
    }
    return interior_coincides ? weld_copies(&job, twins, copied, memory) : OST_OK;
}
