#include "geom/weld.h"

/* An open-addressed table of vertices, hashed by their cell in a grid. A slot holds the vertex
 * plus one, so that zero means empty. */
typedef struct {
    const ost_vec3 *vertices;
    ost_vec3 origin;
    double tolerance;
    int32_t *slots;
    uint64_t mask;
} grid;

typedef struct {
    int64_t x, y, z;
} cell;

/* Cells are much wider than the tolerance, so most searches look in one. The odd shift keeps
 * planes of symmetry off their walls. */
static cell cell_of(const grid *table, ost_vec3 point, double nudge)
{
    ost_vec3 p = ost_scale(ost_sub(point, table->origin), 1 / (32 * table->tolerance));
    double shift = 0.37 + nudge / 32;
    return (cell){(int64_t)ost_clamp(floor(p.x + shift), -1e18, 1e18),
                  (int64_t)ost_clamp(floor(p.y + shift), -1e18, 1e18),
                  (int64_t)ost_clamp(floor(p.z + shift), -1e18, 1e18)};
}

static uint64_t slot_of(const grid *table, cell c)
{
    uint64_t hash = (uint64_t)c.x * 0x9E3779B97F4A7C15U;
    hash = ((hash ^ (hash >> 29)) + (uint64_t)c.y) * 0xBF58476D1CE4E5B9U;
    hash = ((hash ^ (hash >> 29)) + (uint64_t)c.z) * 0x94D049BB133111EBU;
    return (hash >> 32) & table->mask;
}

static int32_t search_cell(const grid *table, cell c, ost_vec3 point, int32_t best)
{
    for (uint64_t s = slot_of(table, c); table->slots[s]; s = (s + 1) & table->mask) {
        int32_t other = table->slots[s] - 1;
        if (other < best && ost_distance(table->vertices[other], point) <= table->tolerance)
            best = other;
    }
    return best;
}

/* Only the first vertex at each place is stored, so a heap of them costs no more than two. */
static int32_t find_or_insert(grid *table, int32_t vertex)
{
    ost_vec3 point = table->vertices[vertex];
    cell low = cell_of(table, point, -1), high = cell_of(table, point, 1);
    int32_t first = vertex;
    for (int64_t x = low.x; x <= high.x; x++) {
        for (int64_t y = low.y; y <= high.y; y++) {
            for (int64_t z = low.z; z <= high.z; z++)
                first = search_cell(table, (cell){x, y, z}, point, first);
        }
    }
    if (first == vertex) {
        uint64_t s = slot_of(table, cell_of(table, point, 0));
        while (table->slots[s])
            s = (s + 1) & table->mask;
        table->slots[s] = vertex + 1;
    }
    return first;
}

ost_status ost_find_twins(const ost_mesh *mesh, const ost_edges *edges, double tolerance,
                          int32_t *twins, ost_memory *memory)
{
    bool *open = OST_TEMP(memory, bool, mesh->vertex_count);
    int32_t *first_with_id = OST_TEMP(memory, int32_t, mesh->vertex_count); /* plus one */
    if (memory->failed)
        return OST_NO_MEMORY;

    grid table = {.vertices = mesh->vertices, .tolerance = tolerance, .mask = 15};
    uint64_t open_count = 0;
    for (int32_t e = 0; e < edges->count; e++) {
        if (ost_side_count(edges, e) != 1)
            continue;
        ost_edge ends = edges->ends[e];
        open_count += (uint64_t)(!open[ends.low] + !open[ends.high]);
        open[ends.low] = open[ends.high] = true;
        table.origin = mesh->vertices[ends.low];
    }
    while (table.mask < 2 * open_count)
        table.mask = 2 * table.mask + 1;
    table.slots = OST_TEMP(memory, int32_t, (int64_t)table.mask + 1);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        int32_t id = mesh->weld_ids[v];
        if (id == OST_WELD_BY_POSITION) {
            twins[v] = open[v] ? find_or_insert(&table, v) : v;
            continue;
        }
        if (!first_with_id[id])
            first_with_id[id] = v + 1;
        twins[v] = first_with_id[id] - 1;
    }
    return OST_OK;
}
