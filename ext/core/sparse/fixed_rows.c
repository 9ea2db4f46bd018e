#include "sparse/fixed_rows.h"

#include "base/groups.h"

typedef struct {
    ost_symmetric *matrix;
    const bool *fixed;
    const ost_entries *known;
    ost_groups known_by_row;
} fixed_rows_work;

/* Moves the terms that join fixed and free rows into `sources`, and returns how many entries that
 * adds. If `sources` is NULL, only counts them. */
static int64_t decouple(const fixed_rows_work *work, ost_entries *sources)
{
    ost_symmetric *matrix = work->matrix;
    const int32_t *starts = work->known_by_row.starts;
    int64_t count = 0;
    for (int32_t column = 0; column < matrix->size; column++) {
        for (int32_t e = matrix->starts[column] + 1; e < matrix->starts[column + 1]; e++) {
            int32_t row = matrix->rows[e];
            if (work->fixed[row] == work->fixed[column])
                continue;
            int32_t fixed_row = work->fixed[row] ? row : column,
                    free_row = row + column - fixed_row;
            count += starts[fixed_row + 1] - starts[fixed_row];
            if (!sources)
                continue;
            for (int32_t i = starts[fixed_row]; i < starts[fixed_row + 1]; i++) {
                int32_t k = work->known_by_row.items[i];
                ost_append_entry(sources, free_row, work->known->columns[k],
                                 -matrix->values[e] * work->known->values[k]);
            }
            matrix->values[e] = 0;
        }
    }
    return count;
}

ost_status ost_fix_rows(ost_symmetric *matrix, const bool *fixed, const ost_entries *known,
                        ost_entries *sources, ost_memory *memory)
{
    fixed_rows_work work = {.matrix = matrix, .fixed = fixed, .known = known};
    OST_TRY(ost_group_by_key(known->rows, NULL, known->count, matrix->size, &work.known_by_row,
                             memory));
    ost_entries before = *sources;
    OST_TRY(ost_reserve_entries(sources, before.count + decouple(&work, NULL), memory));
    for (int32_t e = 0; e < before.count; e++) {
        if (!fixed[before.rows[e]])
            ost_append_entry(sources, before.rows[e], before.columns[e], before.values[e]);
    }
    decouple(&work, sources);
    return OST_OK;
}
