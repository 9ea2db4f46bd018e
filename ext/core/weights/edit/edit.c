#include "weights/edit/edit.h"

static const double NO_ROOM = 1e-6;

static bool is_locked(const ost_edit *edit, int32_t vertex, int32_t joint)
{
    int64_t row = edit->lock_rows ? edit->lock_rows[vertex] : 0;
    return edit->locked[row * edit->weights.joint_count + joint];
}

static ost_row read_row(const ost_edit *edit, int32_t vertex, bool locked, ost_influence *workspace)
{
    const ost_weights *table = &edit->weights;
    ost_row row = {workspace, 0};
    for (int64_t i = (int64_t)vertex * table->width; i < (int64_t)(vertex + 1) * table->width;
         i++) {
        if (table->values[i] > 0 && is_locked(edit, vertex, table->joints[i]) == locked)
            row.items[row.count++] = (ost_influence){table->joints[i], table->values[i]};
    }
    return row;
}

static void write_row(const ost_edit *edit, int32_t vertex, ost_row row)
{
    const ost_weights *table = &edit->result;
    ost_sort_influences(row.items, row.count);
    for (int32_t i = 0; i < table->width; i++) {
        bool used = i < row.count && row.items[i].value > 0;
        table->joints[(int64_t)vertex * table->width + i] = used ? row.items[i].joint : 0;
        table->values[(int64_t)vertex * table->width + i] = used ? row.items[i].value : 0;
    }
}

static void scale_row(ost_row row, double sum)
{
    double factor = sum / ost_max(ost_row_sum(row), 1e-300);
    for (int32_t i = 0; i < row.count; i++)
        row.items[i].value = (float)(factor * row.items[i].value);
}

void ost_store_around_locks(const ost_edit *edit, int32_t vertex, ost_row fresh,
                            ost_influence *workspace)
{
    ost_row kept = read_row(edit, vertex, true, workspace), rest = {workspace + kept.count, 0};
    double room = 1 - ost_row_sum(kept);
    for (int32_t i = 0; i < fresh.count && room > NO_ROOM; i++) {
        if (!is_locked(edit, vertex, fresh.items[i].joint) && fresh.items[i].value > 0)
            rest.items[rest.count++] = fresh.items[i];
    }
    if (rest.count > 0) {
        ost_sort_influences(rest.items, rest.count);
        rest.count = ost_limit_row(rest, edit->limit > kept.count ? edit->limit - kept.count : 1);
        scale_row(rest, room);
    } else {
        rest = read_row(edit, vertex, false, rest.items);
    }
    write_row(edit, vertex, (ost_row){workspace, kept.count + rest.count});
}

ost_status ost_rows_of_nodes(const ost_surface *surface, const ost_weights *weights,
                             const bool *left_out, ost_node_weights *rows, ost_memory *memory,
                             ost_error *error)
{
    OST_TRY(ost_check_weights(weights, error));
    int32_t *twins = OST_TEMP(memory, int32_t, surface->node_count);
    ost_entries entries;
    OST_TRY(ost_reserve_entries(&entries, (int64_t)weights->vertex_count * weights->width, memory));
    for (int32_t v = 0; v < weights->vertex_count; v++) {
        if (surface->node[v] >= 0)
            twins[surface->node[v]]++;
    }
    for (int32_t v = 0; v < weights->vertex_count; v++) {
        int32_t node = surface->node[v];
        for (int64_t i = (int64_t)v * weights->width;
             node >= 0 && i < (int64_t)(v + 1) * weights->width; i++) {
            if (weights->values[i] > 0 && !(left_out && left_out[weights->joints[i]]))
                ost_append_entry(&entries, node, weights->joints[i],
                                 (double)weights->values[i] / twins[node]);
        }
    }
    return ost_gather_influences(&entries, surface->node_count, weights->joint_count, rows, memory);
}

ost_status ost_store_edit(const ost_edit *edit, const ost_surface *surface,
                          const ost_node_weights *rows, const bool *changed, ost_memory *memory)
{
    ost_influence *workspace =
        OST_TEMP(memory, ost_influence, (int64_t)ost_longest_row(rows) + edit->weights.width);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < edit->weights.vertex_count; v++) {
        int32_t node = surface->node[v];
        ost_store_around_locks(
            edit, v, node >= 0 && changed[node] ? ost_row_of(rows, node) : (ost_row){0}, workspace);
    }
    return OST_OK;
}

/* A tool that changes the unlocked weights of one vertex, in `rest`, and may shorten that row. */
typedef void row_tool(ost_row locked, ost_row *rest, double setting);

static ost_status edit_rows(const ost_edit *edit, row_tool *tool, double setting,
                            ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_check_weights(&edit->weights, error));
    ost_influence *workspace = OST_TEMP(memory, ost_influence, edit->weights.width);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < edit->weights.vertex_count; v++) {
        ost_row locked = read_row(edit, v, true, workspace),
                rest = read_row(edit, v, false, workspace + locked.count);
        if (edit->chosen[v])
            tool(locked, &rest, setting);
        write_row(edit, v, (ost_row){workspace, locked.count + rest.count});
    }
    return OST_OK;
}

static void prune(ost_row locked, ost_row *rest, double threshold)
{
    (void)locked;
    double sum = ost_row_sum(*rest);
    int32_t before = rest->count;
    while (rest->count > 1 &&
           rest->items[rest->count - 1].value < ost_min(threshold, rest->items[0].value))
        rest->count--;
    if (rest->count < before)
        scale_row(*rest, sum);
}

/* Rounds each weight to the nearest step, and then rounds those with the largest errors the other
 * way until the sum is right. */
static void round_off(ost_row locked, ost_row *rest, double total)
{
    double room = 1 - ost_row_sum(locked), left = round(room * total);
    if (rest->count == 0 || left < 1)
        return;
    for (int32_t i = 0; i < rest->count; i++)
        left -= round(rest->items[i].value * total);
    for (int32_t moves = (int32_t)ost_min(fabs(left), rest->count); moves > 0; moves--) {
        int32_t best = 0;
        double most = -INFINITY;
        for (int32_t i = 0; i < rest->count; i++) {
            double steps = rest->items[i].value * total, lost = (steps - round(steps)) * left;
            if (lost > most && (left > 0 || round(steps) > 0))
                most = lost, best = i;
        }
        rest->items[best].value =
            (float)((round(rest->items[best].value * total) + (left > 0 ? 0.51 : -0.51)) / total);
    }
    for (int32_t i = 0; i < rest->count; i++)
        rest->items[i].value = (float)(round(rest->items[i].value * total) / total);
    ost_sort_influences(rest->items, rest->count);
    double missing = room - ost_row_sum(*rest);
    rest->items[0].value += (float)(fabs(missing) > NO_ROOM / 2 ? missing : 0);
}

static void normalize(ost_row locked, ost_row *rest, double unused)
{
    (void)unused;
    double room = 1 - ost_row_sum(locked);
    if (room < -NO_ROOM || (rest->count == 0 && room > NO_ROOM))
        scale_row(locked, 1);
    scale_row(*rest, ost_max(room, 0));
}

ost_status ost_prune_weights(const ost_edit *edit, double threshold, ost_memory *memory,
                             ost_error *error)
{
    return edit_rows(edit, prune, threshold, memory, error);
}

ost_status ost_round_weights(const ost_edit *edit, int32_t total, ost_memory *memory,
                             ost_error *error)
{
    return edit_rows(edit, round_off, total, memory, error);
}

ost_status ost_normalize_weights(const ost_edit *edit, ost_memory *memory, ost_error *error)
{
    return edit_rows(edit, normalize, 0, memory, error);
}
