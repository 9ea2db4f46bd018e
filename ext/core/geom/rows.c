#include "geom/rows.h"

#include <string.h>

#include "math/vec3.h"

static const double EQUAL_WEIGHT_TOLERANCE = 1e-6;

static int32_t fade(ost_row row, double floor)
{
    int32_t kept = 0;
    for (; kept < row.count && row.items[kept].value > floor; kept++)
        row.items[kept].value =
            (float)ost_min(row.items[kept].value, 2 * (row.items[kept].value - floor));
    return kept;
}

int32_t ost_thin_row(ost_row row, double floor)
{
    int32_t kept = 0;
    /* Dropping the light weights first leaves fewer to sort. */
    for (int32_t i = 0; i < row.count; i++) {
        row.items[kept] = row.items[i];
        kept += row.items[kept].value > floor;
    }
    row.count = kept;
    ost_sort_influences(row.items, row.count);
    return fade(row, floor);
}

int32_t ost_limit_row(ost_row row, int32_t limit)
{
    if (limit <= 0 || row.count <= limit)
        return row.count;
    double floor = row.items[limit].value * (1 + EQUAL_WEIGHT_TOLERANCE);
    return row.items[0].value > floor ? fade(row, floor) : limit;
}

ost_status ost_reserve_rows(ost_node_weights *weights, ost_memory *memory)
{
    int64_t total = 0;
    for (int32_t n = 0; n < weights->node_count && total <= INT32_MAX; n++) {
        weights->starts[n] = (int32_t)total;
        total += weights->counts[n] > 0 ? weights->counts[n] : 1;
    }
    weights->items = OST_KEEP(memory, ost_influence, total > INT32_MAX ? -1 : total);
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

/* Sums the row's entries for each joint, and returns its new length. `slot` is scratch, by joint:
 * the joint's index in the row, if it is there. */
static int32_t merge_repeats(ost_row row, int32_t *slot)
{
    int32_t count = 0;
    for (int32_t i = 0; i < row.count; i++) {
        ost_influence item = row.items[i];
        if (slot[item.joint] < count && row.items[slot[item.joint]].joint == item.joint)
            row.items[slot[item.joint]].value += item.value;
        else
            row.items[slot[item.joint] = count++] = item;
    }
    return count;
}

ost_status ost_gather_influences(const ost_entries *entries, int32_t node_count,
                                 int32_t joint_count, ost_node_weights *weights, ost_memory *memory)
{
    int32_t *slot = OST_TEMP(memory, int32_t, joint_count);
    *weights = (ost_node_weights){node_count, joint_count, OST_KEEP(memory, int32_t, node_count),
                                  OST_KEEP(memory, int32_t, node_count), NULL};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t e = 0; e < entries->count; e++)
        weights->counts[entries->rows[e]]++;
    OST_TRY(ost_reserve_rows(weights, memory));
    memset(weights->counts, 0, (size_t)node_count * sizeof *weights->counts);
    for (int32_t e = 0; e < entries->count; e++) {
        int32_t n = entries->rows[e];
        weights->items[weights->starts[n] + weights->counts[n]++] =
            (ost_influence){entries->columns[e], (float)entries->values[e]};
    }
    for (int32_t n = 0; n < node_count; n++)
        weights->counts[n] = merge_repeats(ost_row_of(weights, n), slot);
    return OST_OK;
}

ost_status ost_copy_rows(const ost_node_weights *from, ost_node_weights *to, ost_memory *memory)
{
    size_t count = (size_t)from->node_count;
    int64_t total = count > 0 ? (int64_t)from->starts[count - 1] + from->counts[count - 1] : 0;
    *to = (ost_node_weights){
        from->node_count, from->joint_count, OST_KEEP(memory, int32_t, from->node_count),
        OST_KEEP(memory, int32_t, from->node_count), OST_KEEP(memory, ost_influence, total + 1)};
    if (memory->failed)
        return OST_NO_MEMORY;
    memcpy(to->starts, from->starts, count * sizeof *to->starts);
    memcpy(to->counts, from->counts, count * sizeof *to->counts);
    memcpy(to->items, from->items, (size_t)total * sizeof *to->items);
    return OST_OK;
}

ost_status ost_replace_rows(ost_node_weights *weights, const int32_t *nodes,
                            const ost_node_weights *fresh, ost_memory *memory)
{
    const ost_influence **from = OST_TEMP(memory, const ost_influence *, weights->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < weights->node_count; n++)
        from[n] = ost_row_of(weights, n).items;
    for (int32_t i = 0; i < fresh->node_count; i++) {
        from[nodes[i]] = ost_row_of(fresh, i).items;
        weights->counts[nodes[i]] = fresh->counts[i];
    }
    OST_TRY(ost_reserve_rows(weights, memory));
    for (int32_t n = 0; n < weights->node_count; n++)
        memcpy(ost_row_of(weights, n).items, from[n], (size_t)weights->counts[n] * sizeof **from);
    return OST_OK;
}

int32_t ost_longest_row(const ost_node_weights *weights)
{
    int32_t longest = 1;
    for (int32_t n = 0; n < weights->node_count; n++)
        longest = weights->counts[n] > longest ? weights->counts[n] : longest;
    return longest;
}

int64_t ost_count_influences(const ost_node_weights *weights)
{
    int64_t total = 0;
    for (int32_t n = 0; n < weights->node_count; n++)
        total += weights->counts[n];
    return total;
}

ost_status ost_table_of_rows(const ost_node_weights *rows, int32_t limit, ost_weights *table,
                             ost_memory *memory)
{
    int32_t width = limit > 0 ? limit : ost_longest_row(rows);
    int64_t size = (int64_t)rows->node_count * width;
    *table = (ost_weights){rows->node_count, width, rows->joint_count,
                           OST_KEEP(memory, int32_t, size), OST_KEEP(memory, float, size)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < rows->node_count; n++) {
        ost_row row = ost_row_of(rows, n);
        ost_sort_influences(row.items, row.count);
        ost_store_row(row.items, ost_limit_row(row, limit), table, n);
    }
    return OST_OK;
}
