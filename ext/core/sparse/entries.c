#include "sparse/entries.h"

#include <string.h>

static ost_status concatenate(const ost_entries_part *parts, int32_t count, ost_entries *all,
                              ost_memory *memory)
{
    int64_t total = 0;
    for (int32_t b = 0; b < count; b++) {
        if (parts[b].memory.failed)
            return OST_NO_MEMORY;
        total += parts[b].found.count;
    }
    OST_TRY(ost_reserve_entries(all, total, memory));
    for (int32_t b = 0; b < count; b++) {
        const ost_entries *part = &parts[b].found;
        memcpy(all->rows + all->count, part->rows, (size_t)part->count * sizeof *part->rows);
        memcpy(all->columns + all->count, part->columns,
               (size_t)part->count * sizeof *part->columns);
        memcpy(all->values + all->count, part->values, (size_t)part->count * sizeof *part->values);
        all->count += part->count;
    }
    return OST_OK;
}

ost_status ost_join_parts(ost_status status, ost_entries_part *parts, int32_t count,
                          ost_entries *all, ost_memory *memory)
{
    if (status == OST_OK)
        status = concatenate(parts, count, all, memory);
    for (int32_t b = 0; b < count; b++)
        ost_memory_release(&parts[b].memory);
    return status;
}
