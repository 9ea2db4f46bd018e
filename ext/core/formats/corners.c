#include "formats/corners.h"

#include <string.h>

#include "base/groups.h"

/* Sorts `order` stably by one key. */
static ost_status sort_by(const int32_t *keys, int32_t count, int32_t *order, ost_memory *memory,
                          ost_error *error)
{
    int32_t greatest = 0;
    for (int32_t c = 0; c < count; c++) {
        if (keys[c] < 0 || keys[c] > INT32_MAX / 4)
            return OST_REJECT(error, "corner %d has the index %d, which is out of range", c,
                              keys[c]);
        greatest = keys[c] > greatest ? keys[c] : greatest;
    }
    if (greatest == 0)
        return OST_OK;
    ost_memory_mark mark = ost_mark_memory(memory);
    ost_groups groups;
    OST_TRY(ost_group_by_key(keys, order, count, greatest + 1, &groups, memory));
    memcpy(order, groups.items, (size_t)count * sizeof *order);
    ost_rewind_memory(memory, mark);
    return OST_OK;
}

static bool differ(const ost_corner_keys *corners, int32_t a, int32_t b)
{
    for (int64_t k = 0; k < corners->key_count; k++) {
        if (corners->keys[k * corners->count + a] != corners->keys[k * corners->count + b])
            return true;
    }
    return false;
}

ost_status ost_merge_corners(const ost_corner_keys *corners, int32_t *vertices, ost_memory *memory,
                             ost_error *error)
{
    int32_t count = corners->count, *order = OST_TEMP(memory, int32_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t c = 0; c < count; c++)
        order[c] = c;
    for (int64_t k = corners->key_count - 1; k >= 0; k--) /* This is a radix sort. */
        OST_TRY(sort_by(corners->keys + k * count, count, order, memory, error));
    for (int32_t i = 0, vertex = 0; i < count; i++) {
        vertex += i > 0 && differ(corners, order[i - 1], order[i]);
        vertices[order[i]] = vertex;
    }
    return OST_OK;
}
