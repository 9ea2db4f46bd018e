#include "geom/thin_plate.h"

/* A member with over MAX_VALENCE neighbours is a hub. Its sectors have SECTOR_SIZE neighbours. */
enum { MAX_VALENCE = 48, SECTOR_SIZE = 8 };

typedef struct {
    const ost_polyharmonic *system;
    ost_sparse_rows *rows;
    int32_t entry_count;
    int32_t *spokes; /* The current member's entries in the patch's `neighbours`. */
    /* By member: its entry as a neighbour of the current hub, plus one; 0 once it is listed. */
    int32_t *unlisted;
} thin_plate_work;

static int32_t valence_of(const ost_patch *patch, int32_t m)
{
    return patch->first_neighbour[m + 1] - patch->first_neighbour[m];
}

static int32_t count_sectors(int32_t valence)
{
    return valence > MAX_VALENCE ? (valence + SECTOR_SIZE - 1) / SECTOR_SIZE : 1;
}

/* Lists a hub's spokes breadth first along its rim. A sector of spokes from all around the rim
 * would join far parts of the mesh, and fill the factor. */
static void order_spokes(const thin_plate_work *work, int32_t hub)
{
    const ost_patch *patch = work->system->patch;
    const int32_t *first = patch->first_neighbour, *neighbours = patch->neighbours;
    for (int32_t i = first[hub]; i < first[hub + 1]; i++)
        work->unlisted[neighbours[i]] = i + 1;
    int32_t count = 0, visited = 0;
    for (int32_t seed = first[hub]; seed < first[hub + 1]; seed++) {
        if (work->unlisted[neighbours[seed]])
            work->spokes[count++] = seed, work->unlisted[neighbours[seed]] = 0;
        while (visited < count) {
            int32_t m = neighbours[work->spokes[visited++]];
            for (int32_t i = first[m]; valence_of(patch, m) <= MAX_VALENCE && i < first[m + 1];
                 i++) {
                int32_t *entry = &work->unlisted[neighbours[i]];
                if (*entry)
                    work->spokes[count++] = *entry - 1, *entry = 0;
            }
        }
    }
}

static void add_entry(thin_plate_work *work, int32_t column, double value)
{
    work->rows->columns[work->entry_count] = column;
    work->rows->values[work->entry_count++] = value;
}

static void end_row(const thin_plate_work *work)
{
    work->rows->starts[++work->rows->row_count] = work->entry_count;
}

static void add_cell(thin_plate_work *work, int32_t m)
{
    const ost_patch *patch = work->system->patch;
    const ost_patch_metric *metric = &work->system->metric;
    int32_t valence = valence_of(patch, m), sectors = count_sectors(valence);
    if (sectors > 1)
        order_spokes(work, m);
    double scale = sqrt(sectors / metric->areas[m]);
    for (int32_t sector = 0, k = 0; sector < sectors; sector++) {
        double diagonal = 0;
        for (int32_t end = sector + 1 < sectors ? k + SECTOR_SIZE : valence; k < end; k++) {
            int32_t i = sectors > 1 ? work->spokes[k] : patch->first_neighbour[m] + k;
            diagonal += metric->weights[i];
            if (patch->neighbours[i] < patch->free_count)
                add_entry(work, patch->neighbours[i], -scale * metric->weights[i]);
        }
        if (m < patch->free_count)
            add_entry(work, m, scale * diagonal);
        if (sector > 0)
            add_entry(work, work->rows->column_count++, -scale);
        if (sector + 1 < sectors)
            add_entry(work, work->rows->column_count, scale);
        end_row(work);
    }
}

ost_status ost_thin_plate_rows(const ost_polyharmonic *system, ost_sparse_rows *rows,
                               ost_memory *memory, ost_error *error)
{
    const ost_patch *patch = system->patch;
    int64_t row_count = patch->free_count;
    for (int32_t m = 0; m < patch->count; m++)
        row_count += count_sectors(valence_of(patch, m));
    int64_t bound = patch->first_neighbour[patch->count] + 3 * row_count;
    if (bound > INT32_MAX)
        return OST_FAIL(error, "the mesh is too large to factor; decimate it or solve it in parts");
    *rows = (ost_sparse_rows){0, patch->free_count, OST_TEMP(memory, int32_t, row_count + 1),
                              OST_TEMP(memory, int32_t, bound), OST_TEMP(memory, double, bound)};
    thin_plate_work work = {system, rows, 0, OST_TEMP(memory, int32_t, patch->count),
                            OST_TEMP(memory, int32_t, patch->count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < patch->count; m++) {
        add_cell(&work, m);
        if (m < patch->free_count && ost_spring(system, m) > 0) {
            add_entry(&work, m, sqrt(ost_spring(system, m)));
            end_row(&work);
        }
    }
    return OST_OK;
}
