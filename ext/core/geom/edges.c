#include "geom/edges.h"

#include <stdlib.h>

#include "base/pool.h"

ost_status ost_reserve_edges(int32_t triangle_count, ost_edges *edges, ost_memory *memory)
{
    int32_t side_count = 3 * triangle_count;
    *edges = (ost_edges){0, OST_KEEP(memory, ost_edge, side_count),
                         OST_KEEP(memory, int32_t, side_count + 1),
                         OST_KEEP(memory, int32_t, side_count)};
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

/* The sides, grouped by their lower vertex. A key has the higher vertex, and below it the side. */
typedef struct {
    int32_t *starts;
    uint64_t *keys;
} side_table;

static int compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void sort_groups(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    enum { FEW = 24 };
    const side_table *table = context;
    for (int64_t v = begin; v < end; v++) {
        uint64_t *keys = table->keys + table->starts[v], given[FEW];
        int32_t count = table->starts[v + 1] - table->starts[v];
        if (count > FEW) {
            qsort(keys, (size_t)count, sizeof *keys, compare_keys);
            continue;
        }
        /* Counting the lesser keys takes more steps than insertion, but no branch. */
        for (int32_t i = 0; i < count; i++)
            given[i] = keys[i];
        for (int32_t i = 0; i < count; i++) {
            int32_t rank = 0;
            for (int32_t k = 0; k < count; k++)
                rank += given[k] < given[i];
            keys[rank] = given[i];
        }
    }
}

ost_status ost_find_edges(const ost_triangle *triangles, int32_t triangle_count,
                          int32_t vertex_count, ost_edges *edges, ost_memory *memory)
{
    ost_memory_mark start = ost_mark_memory(memory);
    side_table table = {OST_TEMP(memory, int32_t, (int64_t)vertex_count + 2),
                        OST_TEMP(memory, uint64_t, 3 * (int64_t)triangle_count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < triangle_count; t++) {
        for (int k = 0; k < 3; k++) {
            int32_t from = triangles[t].v[k], to = triangles[t].v[(k + 1) % 3];
            table.starts[(from < to ? from : to) + 2]++;
        }
    }
    for (int32_t v = 0; v < vertex_count; v++)
        table.starts[v + 2] += table.starts[v + 1];
    for (int32_t t = 0; t < triangle_count; t++) {
        for (int k = 0; k < 3; k++) {
            int32_t from = triangles[t].v[k], to = triangles[t].v[(k + 1) % 3];
            table.keys[table.starts[(from < to ? from : to) + 1]++] =
                (uint64_t)(from < to ? to : from) << 32 | (uint64_t)(3 * t + k);
        }
    }
    ost_loop_run(
        &(ost_loop){.body = sort_groups, .context = &table, .count = vertex_count, .grain = 8192});

    int32_t count = 0;
    for (int32_t v = 0; v < vertex_count; v++) {
        for (int32_t i = table.starts[v], last = -1; i < table.starts[v + 1]; i++) {
            int32_t high = (int32_t)(table.keys[i] >> 32);
            edges->sides[i] = (int32_t)(table.keys[i] & INT32_MAX);
            edges->ends[count] = (ost_edge){v, high};
            edges->first_side[count] = i;
            count += high != last, last = high;
        }
    }
    edges->first_side[count] = 3 * triangle_count;
    edges->count = count;
    ost_rewind_memory(memory, start);
    return OST_OK;
}

ost_status ost_find_neighbours(const ost_edges *edges, int32_t vertex_count, ost_groups *neighbours,
                               ost_memory *memory)
{
    int32_t *starts = neighbours->starts = OST_TEMP(memory, int32_t, (int64_t)vertex_count + 2);
    neighbours->items = OST_TEMP(memory, int32_t, 2 * (int64_t)edges->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t e = 0; e < edges->count; e++)
        starts[edges->ends[e].low + 2]++, starts[edges->ends[e].high + 2]++;
    for (int32_t v = 0; v < vertex_count; v++)
        starts[v + 2] += starts[v + 1];
    for (int32_t e = 0; e < edges->count; e++) {
        ost_edge ends = edges->ends[e];
        neighbours->items[starts[ends.low + 1]++] = ends.high;
        neighbours->items[starts[ends.high + 1]++] = ends.low;
    }
    return OST_OK;
}

void ost_mark_rims(const ost_edges *edges, bool *rim)
{
    for (int32_t e = 0; e < edges->count; e++) {
        if (ost_side_count(edges, e) == 1)
            rim[edges->ends[e].low] = rim[edges->ends[e].high] = true;
    }
}

bool ost_is_closed(const ost_edges *edges)
{
    for (int32_t e = 0; e < edges->count; e++) {
        if (ost_side_count(edges, e) != 2)
            return false;
    }
    return true;
}
