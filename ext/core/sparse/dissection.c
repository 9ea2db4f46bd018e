#include "sparse/dissection.h"

#include <string.h>

enum {
    /* A part is cut into pieces while it has over this share of the rows. More pieces would keep
     * more threads busy, but every cut is work that is done twice, and then on one thread. */
    PIECE_SHARE = 4,
    WORST_SIDE = OST_MOST_PIECES / PIECE_SHARE, /* A side with less than this share is refused. */
    SMALL_SHARE = 32, /* A shell with less than this share of the rows is never cut. */
    LARGEST_UNCUT = 6000,
    LARGEST_STAGE = 16384, /* Below this, minimum degree orders as well as planes do. */

    MOST_SAMPLES = 4096,
    LEAST_STEP = 4,
    BINS = 48,
    DIRECTIONS = 9,
};

/* Neither side of a cut has less than this share of the rows. */
static const double LEAST_SIDE = 0.3;

/* A cut may take this many times the root of the count of rows. Around a ball it takes about 2. */
static const double DEAREST_CUT = 6;

/* The axes, and the diagonals between each two. */
static const ost_vec3 WAYS[DIRECTIONS] = {{1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0}, {1, -1, 0},
                                          {1, 0, 1}, {1, 0, -1}, {0, 1, 1}, {0, 1, -1}};

typedef enum { BEFORE, BEYOND, CUT } side;

typedef struct {
    int32_t *rows;
    int32_t count;
} part;

typedef struct {
    const ost_symmetric *pattern;
    const ost_vec3 *points;
    ost_dissection *result;
    uint8_t *sides; /* By row. An entry leads from a part only into itself, or into a cut. */
    int32_t *spare;
    int32_t *cuts, cut_count;
    int32_t largest_piece;
    int32_t placed, stage;
} cutting;

/* Slices along a direction, over two standard deviations either side of the mean. */
typedef struct {
    ost_vec3 way;
    double offset;
} ruler;

typedef struct {
    ruler along;
    int first_beyond;
    double cost;
} plane;

static int bin_of(ruler along, ost_vec3 point)
{
    return (int)ost_clamp(ost_dot(along.way, point) + along.offset, 0, BINS - 1);
}

static ruler fit_ruler(const cutting *job, part whole, int32_t step, ost_vec3 way)
{
    double count = 0, sum = 0, squares = 0, first = ost_dot(way, job->points[whole.rows[0]]);
    for (int32_t i = 0; i < whole.count; i += step) {
        double height = ost_dot(way, job->points[whole.rows[i]]) - first;
        count += 1, sum += height, squares += height * height;
    }
    double mean = sum / count;
    double scale = (double)BINS / (4 * sqrt(ost_max(squares / count - mean * mean, 1e-60)));
    return (ruler){ost_scale(way, scale), (double)BINS / 2 - scale * (first + mean)};
}

/* The plane across `way` that the fewest entries cross, for how evenly it divides. */
static plane best_across(const cutting *job, part whole, int32_t step, ost_vec3 way)
{
    const ost_symmetric *pattern = job->pattern;
    plane best = {fit_ruler(job, whole, step, way), 0, INFINITY};
    int32_t rows[BINS] = {0}, opened[BINS] = {0}, total = 0;
    for (int32_t i = 0; i < whole.count; i += step, total++) {
        int32_t row = whole.rows[i];
        int own = bin_of(best.along, job->points[row]);
        rows[own]++;
        for (int32_t e = pattern->starts[row] + 1; e < pattern->starts[row + 1]; e++) {
            int other = bin_of(best.along, job->points[pattern->rows[e]]);
            opened[own < other ? own : other]++;
            opened[own < other ? other : own]--;
        }
    }
    double before = 0, crossing = 0;
    for (int bin = 1; bin < BINS; bin++) {
        before += rows[bin - 1], crossing += opened[bin - 1];
        double cost = (crossing + 1) / (before * (total - before) + 1);
        if (ost_min(before, total - before) >= LEAST_SIDE * total && cost < best.cost)
            best.first_beyond = bin, best.cost = cost;
    }
    return best;
}

/* Sets the sides of the part's rows, and returns how many are cut out. */
static int32_t mark_sides(const cutting *job, part whole, plane cut)
{
    const ost_symmetric *pattern = job->pattern;
    uint8_t *sides = job->sides;
    for (int32_t i = 0; i < whole.count; i++)
        sides[whole.rows[i]] = bin_of(cut.along, job->points[whole.rows[i]]) >= cut.first_beyond;
    int32_t count = 0;
    for (int32_t i = 0; i < whole.count; i++) {
        int32_t row = whole.rows[i];
        for (int32_t e = pattern->starts[row] + 1; e < pattern->starts[row + 1]; e++) {
            int32_t other = pattern->rows[e];
            if (sides[row] + sides[other] == BEFORE + BEYOND)
                sides[sides[row] == BEFORE ? row : other] = CUT, count++;
        }
    }
    return count;
}

/* Sorts the part's rows by side, keeping their order within each. */
static void separate(const cutting *job, part whole, part parts[3])
{
    int32_t counts[3] = {0};
    for (int32_t i = 0; i < whole.count; i++)
        counts[job->sides[whole.rows[i]]]++;
    parts[BEFORE] = (part){whole.rows, 0};
    parts[BEYOND] = (part){whole.rows + counts[BEFORE], 0};
    parts[CUT] = (part){whole.rows + counts[BEFORE] + counts[BEYOND], 0};
    memcpy(job->spare, whole.rows, (size_t)whole.count * sizeof *whole.rows);
    for (int32_t i = 0; i < whole.count; i++) {
        part *into = &parts[job->sides[job->spare[i]]];
        into->rows[into->count++] = job->spare[i];
    }
}

static bool split(const cutting *job, part whole, part parts[3])
{
    int32_t step = LEAST_STEP + whole.count / MOST_SAMPLES;
    plane best = {.cost = INFINITY};
    for (int d = 0; d < DIRECTIONS; d++) {
        plane next = best_across(job, whole, step, WAYS[d]);
        best = next.cost < best.cost ? next : best;
    }
    if (best.cost == INFINITY || mark_sides(job, whole, best) > DEAREST_CUT * sqrt(whole.count))
        return false;
    separate(job, whole, parts);
    /* The samples may have misled, and the count of pieces rests on this. */
    return ost_min(parts[BEFORE].count, parts[BEYOND].count) * (double)WORST_SIDE >= whole.count;
}

static void add_stage(cutting *job, part rows)
{
    for (int32_t i = 0; i < rows.count; i++) {
        job->result->order[job->placed] = rows.rows[i];
        job->result->stages[job->placed++] = job->stage;
    }
    job->stage += rows.count > 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): each side is smaller by a share. */
static void order_piece(cutting *job, part whole)
{
    part parts[3];
    if (whole.count <= LARGEST_STAGE || !split(job, whole, parts)) {
        add_stage(job, whole);
        return;
    }
    order_piece(job, parts[BEFORE]);
    order_piece(job, parts[BEYOND]);
    add_stage(job, parts[CUT]);
}

/* NOLINTNEXTLINE(misc-no-recursion): each side is smaller by a share. */
static void find_pieces(cutting *job, part whole)
{
    part parts[3];
    if (whole.count <= job->largest_piece || !split(job, whole, parts)) {
        job->stage = 0;
        order_piece(job, whole);
        job->result->starts[++job->result->piece_count] = job->placed;
        return;
    }
    find_pieces(job, parts[BEFORE]);
    find_pieces(job, parts[BEYOND]);
    memcpy(job->cuts + job->cut_count, parts[CUT].rows,
           (size_t)parts[CUT].count * sizeof *whole.rows);
    job->cut_count += parts[CUT].count;
}

/* A piece's border is factored as one dense block, even if it runs through a thousand separate
 * strands of hair. So each small shell is put at one point, where no plane can cut it. */
static const ost_vec3 *gather_small_shells(ost_layout layout, int32_t size, ost_memory *memory)
{
    int32_t *counts = OST_TEMP(memory, int32_t, size), *last = OST_TEMP(memory, int32_t, size);
    if (memory->failed)
        return NULL;
    for (int32_t row = 0; row < size; row++)
        counts[layout.shells[row]]++, last[layout.shells[row]] = row;
    if (counts[0] == size)
        return layout.points;
    ost_vec3 *points = OST_TEMP(memory, ost_vec3, size);
    for (int32_t row = 0; points && row < size; row++) {
        int32_t shell = layout.shells[row];
        points[row] = layout.points[counts[shell] < size / SMALL_SHARE ? last[shell] : row];
    }
    return points;
}

ost_status ost_dissect(const ost_symmetric *pattern, ost_layout layout, ost_dissection *dissection,
                       ost_memory *memory)
{
    int32_t size = pattern->size;
    cutting job = {
        .pattern = pattern,
        .points = size > LARGEST_UNCUT ? gather_small_shells(layout, size, memory) : layout.points,
        .result = dissection,
        .sides = OST_TEMP(memory, uint8_t, size),
        .spare = OST_TEMP(memory, int32_t, size),
        .cuts = OST_TEMP(memory, int32_t, size),
        .largest_piece =
            (int32_t)ost_max((double)size / (double)PIECE_SHARE, (double)LARGEST_UNCUT),
    };
    part whole = {OST_TEMP(memory, int32_t, size), size};
    *dissection = (ost_dissection){.order = OST_KEEP(memory, int32_t, size),
                                   .stages = OST_KEEP(memory, int32_t, size)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t row = 0; row < size; row++)
        whole.rows[row] = row;
    find_pieces(&job, whole);
    memcpy(dissection->order + size - job.cut_count, job.cuts,
           (size_t)job.cut_count * sizeof *job.cuts);
    return OST_OK;
}
