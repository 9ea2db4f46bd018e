#include "sparse/dissection.h"

#include <string.h>

enum {
    /* A part is split while it has over 1 / SUBDOMAIN_DIVISOR of the rows. More subdomains would
     * keep more threads busy, but every separator is factored twice,
     * the second time on one thread. */
    SUBDOMAIN_DIVISOR = 4,
    /* A split is refused if a side gets under 1 / SIDE_DIVISOR of the part's rows. */
    SIDE_DIVISOR = OST_MAX_SUBDOMAINS / SUBDOMAIN_DIVISOR,
    /* A shell with under 1 / SMALL_SHELL_DIVISOR of the rows is never split. */
    SMALL_SHELL_DIVISOR = 32,
    MAX_UNSPLIT_ROWS = 6000,
    /* Up to this many rows, minimum degree orders as well as planes do. */
    MAX_STAGE_ROWS = 16384,

    MAX_SAMPLES = 4096,
    MIN_STEP = 4,
    BINS = 48,
    DIRECTIONS = 9,
};

/* Each side of a splitting plane has at least this fraction of the sampled rows. */
static const double MIN_SIDE_FRACTION = 0.3;

/* A separator may have this many times the square root of the part's count of rows. A separator
 * around a ball has about 2 times. */
static const double MAX_SEPARATOR_RATIO = 6;

/* The normals of the planes that are tried: the axes, and the diagonals between each two. */
static const ost_vec3 PLANE_NORMALS[DIRECTIONS] = {{1, 0, 0},  {0, 1, 0},  {0, 0, 1},
                                                   {1, 1, 0},  {1, -1, 0}, {1, 0, 1},
                                                   {1, 0, -1}, {0, 1, 1},  {0, 1, -1}};

typedef enum { BEFORE, BEYOND, SEPARATOR } side;

typedef struct {
    int32_t *rows;
    int32_t count;
} part;

typedef struct {
    const ost_symmetric *pattern;
    const ost_vec3 *points;
    ost_dissection *result;
    /* By row: its side. An entry leads from a part only into that part or into a separator. */
    uint8_t *sides;
    int32_t *scratch;
    int32_t *separators, separator_rows;
    int32_t max_subdomain_rows, max_stage_rows;
    int32_t placed, stage;
} dissection_work;

/* Maps a point to one of BINS slices along a direction, which span two standard deviations on
 * either side of the mean. */
typedef struct {
    ost_vec3 direction;
    double offset;
} binning;

typedef struct {
    binning bins;
    int first_beyond;
    double cost;
} plane;

static int bin_of(binning bins, ost_vec3 point)
{
    return (int)ost_clamp(ost_dot(bins.direction, point) + bins.offset, 0, BINS - 1);
}

static binning fit_binning(const dissection_work *work, part whole, int32_t step,
                           ost_vec3 direction)
{
    double count = 0, sum = 0, squares = 0, first = ost_dot(direction, work->points[whole.rows[0]]);
    for (int32_t i = 0; i < whole.count; i += step) {
        double height = ost_dot(direction, work->points[whole.rows[i]]) - first;
        count += 1, sum += height, squares += height * height;
    }
    double mean = sum / count;
    double scale = (double)BINS / (4 * sqrt(ost_max(squares / count - mean * mean, 1e-60)));
    return (binning){ost_scale(direction, scale), (double)BINS / 2 - scale * (first + mean)};
}

/* Returns the plane with normal `direction` that has the best ratio cut: the fewest crossing
 * entries, relative to the product of the sizes of its sides. */
static plane best_plane(const dissection_work *work, part whole, int32_t step, ost_vec3 direction)
{
    const ost_symmetric *pattern = work->pattern;
    plane best = {fit_binning(work, whole, step, direction), 0, INFINITY};
    int32_t rows[BINS] = {0}, opened[BINS] = {0}, total = 0;
    for (int32_t i = 0; i < whole.count; i += step, total++) {
        int32_t row = whole.rows[i];
        int own = bin_of(best.bins, work->points[row]);
        rows[own]++;
        for (int32_t e = pattern->starts[row] + 1; e < pattern->starts[row + 1]; e++) {
            int other = bin_of(best.bins, work->points[pattern->rows[e]]);
            opened[own < other ? own : other]++;
            opened[own < other ? other : own]--;
        }
    }
    double before = 0, crossing = 0;
    for (int bin = 1; bin < BINS; bin++) {
        before += rows[bin - 1], crossing += opened[bin - 1];
        double cost = (crossing + 1) / (before * (total - before) + 1);
        if (ost_min(before, total - before) >= MIN_SIDE_FRACTION * total && cost < best.cost)
            best.first_beyond = bin, best.cost = cost;
    }
    return best;
}

/* Sets the sides of the part's rows, and returns how many rows are in the separator. */
static int32_t mark_sides(const dissection_work *work, part whole, plane splitter)
{
    const ost_symmetric *pattern = work->pattern;
    uint8_t *sides = work->sides;
    for (int32_t i = 0; i < whole.count; i++)
        sides[whole.rows[i]] =
            bin_of(splitter.bins, work->points[whole.rows[i]]) >= splitter.first_beyond;
    int32_t count = 0;
    for (int32_t i = 0; i < whole.count; i++) {
        int32_t row = whole.rows[i];
        for (int32_t e = pattern->starts[row] + 1; e < pattern->starts[row + 1]; e++) {
            int32_t other = pattern->rows[e];
            if (sides[row] + sides[other] == BEFORE + BEYOND)
                sides[sides[row] == BEFORE ? row : other] = SEPARATOR, count++;
        }
    }
    return count;
}

/* Sorts the part's rows by side, keeping their order within each. */
static void separate(const dissection_work *work, part whole, part parts[3])
{
    int32_t counts[3] = {0};
    for (int32_t i = 0; i < whole.count; i++)
        counts[work->sides[whole.rows[i]]]++;
    parts[BEFORE] = (part){whole.rows, 0};
    parts[BEYOND] = (part){whole.rows + counts[BEFORE], 0};
    parts[SEPARATOR] = (part){whole.rows + counts[BEFORE] + counts[BEYOND], 0};
    memcpy(work->scratch, whole.rows, (size_t)whole.count * sizeof *whole.rows);
    for (int32_t i = 0; i < whole.count; i++) {
        part *into = &parts[work->sides[work->scratch[i]]];
        into->rows[into->count++] = work->scratch[i];
    }
}

static bool is_forbidden;

void ost_allow_dissection(bool allowed)
{
    is_forbidden = !allowed;
}

static bool split(const dissection_work *work, part whole, part parts[3])
{
    if (is_forbidden)
        return false;
    int32_t step = MIN_STEP + whole.count / MAX_SAMPLES;
    plane best = {.cost = INFINITY};
    for (int d = 0; d < DIRECTIONS; d++) {
        plane next = best_plane(work, whole, step, PLANE_NORMALS[d]);
        best = next.cost < best.cost ? next : best;
    }
    if (best.cost == INFINITY ||
        mark_sides(work, whole, best) > MAX_SEPARATOR_RATIO * sqrt(whole.count))
        return false;
    separate(work, whole, parts);
    /* The sampled balance may be wrong, and the bound OST_MAX_SUBDOMAINS rests
     * on the true balance. */
    return ost_min(parts[BEFORE].count, parts[BEYOND].count) * (double)SIDE_DIVISOR >= whole.count;
}

static void add_stage(dissection_work *work, part rows)
{
    for (int32_t i = 0; i < rows.count; i++) {
        work->result->order[work->placed] = rows.rows[i];
        work->result->stages[work->placed++] = work->stage;
    }
    work->stage += rows.count > 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): each side has at most 7/8 of the rows. */
static void order_subdomain(dissection_work *work, part whole)
{
    part parts[3];
    if (whole.count <= work->max_stage_rows || !split(work, whole, parts)) {
        add_stage(work, whole);
        return;
    }
    order_subdomain(work, parts[BEFORE]);
    order_subdomain(work, parts[BEYOND]);
    add_stage(work, parts[SEPARATOR]);
}

/* NOLINTNEXTLINE(misc-no-recursion): each side has at most 7/8 of the rows. */
static void find_subdomains(dissection_work *work, part whole)
{
    part parts[3];
    if (whole.count <= work->max_subdomain_rows || !split(work, whole, parts)) {
        work->stage = 0;
        order_subdomain(work, whole);
        work->result->starts[++work->result->subdomain_count] = work->placed;
        return;
    }
    find_subdomains(work, parts[BEFORE]);
    find_subdomains(work, parts[BEYOND]);
    memcpy(work->separators + work->separator_rows, parts[SEPARATOR].rows,
           (size_t)parts[SEPARATOR].count * sizeof *whole.rows);
    work->separator_rows += parts[SEPARATOR].count;
}

/* A subdomain's interface is factored as one dense block, even if it runs through a thousand
 * separate strands of hair. So this returns points in which each small shell is collapsed to one,
 * where no plane can split it. The array may be a temporary, and is NULL if memory runs out. */
static const ost_vec3 *collapse_small_shells(ost_embedding embedding, int32_t size,
                                             ost_memory *memory)
{
    int32_t *counts = OST_TEMP(memory, int32_t, size), *last = OST_TEMP(memory, int32_t, size);
    if (memory->failed)
        return NULL;
    for (int32_t row = 0; row < size; row++)
        counts[embedding.shells[row]]++, last[embedding.shells[row]] = row;
    if (counts[0] == size)
        return embedding.points;
    ost_vec3 *points = OST_TEMP(memory, ost_vec3, size);
    for (int32_t row = 0; points && row < size; row++) {
        int32_t shell = embedding.shells[row];
        points[row] =
            embedding.points[counts[shell] < size / SMALL_SHELL_DIVISOR ? last[shell] : row];
    }
    return points;
}

ost_status ost_dissect(const ost_symmetric *pattern, ost_embedding embedding,
                       ost_dissection *dissection, ost_memory *memory)
{
    int32_t size = pattern->size;
    dissection_work work = {
        .pattern = pattern,
        .points = size > MAX_UNSPLIT_ROWS ? collapse_small_shells(embedding, size, memory)
                                          : embedding.points,
        .result = dissection,
        .sides = OST_TEMP(memory, uint8_t, size),
        .scratch = OST_TEMP(memory, int32_t, size),
        .separators = OST_TEMP(memory, int32_t, size),
        .max_stage_rows = MAX_STAGE_ROWS,
        .max_subdomain_rows =
            (int32_t)ost_max((double)size / (double)SUBDOMAIN_DIVISOR, (double)MAX_UNSPLIT_ROWS),
    };
    part whole = {OST_TEMP(memory, int32_t, size), size};
    *dissection = (ost_dissection){.order = OST_KEEP(memory, int32_t, size),
                                   .stages = OST_KEEP(memory, int32_t, size)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t row = 0; row < size; row++)
        whole.rows[row] = row;
    find_subdomains(&work, whole);
    memcpy(dissection->order + size - work.separator_rows, work.separators,
           (size_t)work.separator_rows * sizeof *work.separators);
    return OST_OK;
}

ost_status ost_dissect_into_stages(const ost_symmetric *pattern, const ost_vec3 *points,
                                   int32_t max_stage_rows, int32_t *stages, ost_memory *memory)
{
    int32_t size = pattern->size;
    ost_dissection result = {.order = OST_TEMP(memory, int32_t, size),
                             .stages = OST_TEMP(memory, int32_t, size)};
    dissection_work work = {.pattern = pattern,
                            .points = points,
                            .result = &result,
                            .sides = OST_TEMP(memory, uint8_t, size),
                            .scratch = OST_TEMP(memory, int32_t, size),
                            .max_stage_rows = max_stage_rows};
    part whole = {OST_TEMP(memory, int32_t, size), size};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t row = 0; row < size; row++)
        whole.rows[row] = row;
    order_subdomain(&work, whole);
    for (int32_t i = 0; i < size; i++)
        stages[result.order[i]] = result.stages[i];
    return OST_OK;
}
