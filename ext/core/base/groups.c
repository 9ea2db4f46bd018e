#include "base/groups.h"

ost_status ost_group_by_key(const int32_t *keys, const int32_t *order, int32_t count,
                            int32_t key_count, ost_groups *groups, ost_memory *memory)
{
    /* Each key is counted at starts[key + 2], so that filling the groups through starts[key + 1]
     * leaves their starts in place. */
    int32_t *starts = OST_TEMP(memory, int32_t, (int64_t)key_count + 2);
    int32_t *items = OST_TEMP(memory, int32_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t i = 0; i < count; i++) {
        int32_t key = keys[order ? order[i] : i];
        if (key >= 0)
            starts[key + 2]++;
    }
    for (int32_t key = 0; key < key_count; key++)
        starts[key + 2] += starts[key + 1];
    for (int32_t i = 0; i < count; i++) {
        int32_t item = order ? order[i] : i;
        if (keys[item] >= 0)
            items[starts[keys[item] + 1]++] = item;
    }
    *groups = (ost_groups){starts, items};
    return OST_OK;
}

int32_t ost_number_sets(int32_t *parents, int32_t count)
{
    /* An item's parent is never a later item, so the parent already holds its set's number. */
    int32_t sets = 0;
    for (int32_t item = 0; item < count; item++)
        parents[item] = parents[item] == item ? sets++ : parents[parents[item]];
    return sets;
}
