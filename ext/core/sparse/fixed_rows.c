#include "sparse/fixed_rows.h"

#include "base/groups.h"

typedef struct {
    ost_symmetric *matrix;
    const bool *fixed;
    const ost_entries *known;
    ost_groups known_by_row;
} cutting;

/* Returns how many sources the border gives. With no `sources` it only counts. */
static int64_t cut(const cutting *job, ost_entries *sources)
{
    ost_symmetric *matrix = job->matrix;
    const int32_t *starts = job->known_by_row.starts;
    int64_t count = 0;
    for (int32_t column = 0; column < matrix->size; column++) {
        for (int32_t e = matrix->starts[column] + 1; e < matrix->starts[column + 1]; e++) {
            int32_t row = matrix->rows[e];
            if (job->fixed[row] == job->fixed[column])
                continue;
            int32_t held = job->fixed[row] ? row : column, loose = row + column - held;
            count += starts[held + 1] - starts[held];
            if (!sources)
                continue;
            for (int32_t i = starts[held]; i < starts[held + 1]; i++) {
                int32_t k = job->known_by_row.items[i];
                ost_append_entry(sources, loose, job->known->columns[k],
                                 -matrix->values[e] * job->known->values[k]);
            }
            matrix->values[e] = 0;
        }
    }
    return count;
}

ost_status ost_fix_rows(ost_symmetric *matrix, const bool *fixed, const ost_entries *known,
                        ost_entries *sources, ost_memory *memory)
{
    cutting job = {.matrix = matrix, .fixed = fixed, .known = known};
    OST_TRY(
        ost_group_by_key(known->rows, NULL, known->count, matrix->size, &job.known_by_row, memory));
    ost_entries before = *sources;
    OST_TRY(ost_reserve_entries(sources, before.count + cut(&job, NULL), memory));
    for (int32_t e = 0; e < before.count; e++) {
        if (!fixed[before.rows[e]])
            ost_append_entry(sources, before.rows[e], before.columns[e], before.values[e]);
    }
    cut(&job, sources);
    return OST_OK;
}
