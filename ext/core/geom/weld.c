#include "geom/weld.h"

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

ost_status ost_find_twins(const ost_mesh *mesh, const ost_edges *edges, double tolerance,
                          int32_t *twins, ost_memory *memory)
{
    bool *open = OST_TEMP(memory, bool, mesh->vertex_count);
    int32_t *first_with_id = OST_TEMP(memory, int32_t, mesh->vertex_count); /* plus one */
    if (memory->failed)
        return OST_NO_MEMORY;

    ost_grid grid = {.points = mesh->vertices, .tolerance = tolerance, .cell_size = 32 * tolerance};
    int64_t open_count = 0;
    for (int32_t e = 0; e < edges->count; e++) {
        if (ost_side_count(edges, e) != 1)
            continue;
        ost_edge ends = edges->ends[e];
        open_count += !open[ends.low] + !open[ends.high];
        open[ends.low] = open[ends.high] = true;
        grid.origin = mesh->vertices[ends.low];
    }
    OST_TRY(ost_reserve_grid(&grid, open_count, memory));

    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        int32_t id = mesh->weld_ids[v];
        if (id == OST_WELD_BY_POSITION) {
            twins[v] = open[v] ? find_or_insert(&grid, v) : v;
            continue;
        }
        if (!first_with_id[id])
            first_with_id[id] = v + 1;
        twins[v] = first_with_id[id] - 1;
    }
    return OST_OK;
}
