#include "sparse/gram.h"

#include <math.h>

#include "math/double_double.h"

/* Makes the transpose, whose arrays are temporaries. */
static ost_status transpose(const ost_sparse_rows *from, ost_sparse_rows *to, ost_memory *memory)
{
    int32_t count = from->starts[from->row_count];
    *to = (ost_sparse_rows){from->column_count, from->row_count,
                            OST_TEMP(memory, int32_t, (int64_t)from->column_count + 2),
                            OST_TEMP(memory, int32_t, count), OST_TEMP(memory, double, count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t e = 0; e < count; e++)
        to->starts[from->columns[e] + 2]++;
    for (int32_t c = 0; c < from->column_count; c++)
        to->starts[c + 2] += to->starts[c + 1];
    for (int32_t r = 0; r < from->row_count; r++) {
        for (int32_t e = from->starts[r]; e < from->starts[r + 1]; e++) {
            int32_t at = to->starts[from->columns[e] + 1]++;
            to->columns[at] = r, to->values[at] = from->values[e];
        }
    }
    return OST_OK;
}

/* Writes column `c` of the Gram matrix from `starts[c]` on, and returns where it ends. `slot` is by
 * row: its latest entry, which belongs to this column only if it lies after the diagonal. */
static int32_t write_column(const ost_sparse_rows *root, const ost_sparse_rows *by_column,
                            int32_t c, int32_t *slot, const ost_symmetric *gram)
{
    int32_t first = gram->starts[c], end = first + 1;
    gram->rows[first] = c;
    slot[c] = end;
    for (int32_t i = by_column->starts[c]; i < by_column->starts[c + 1]; i++) {
        int32_t r = by_column->columns[i];
        for (int32_t e = root->starts[r]; e < root->starts[r + 1]; e++) {
            int32_t row = root->columns[e];
            if (row < c)
                continue;
            if (slot[row] <= first)
                gram->rows[end] = row, slot[row] = ++end;
            gram->values[slot[row] - 1] += by_column->values[i] * root->values[e];
        }
    }
    return end;
}

ost_status ost_gram_matrix(const ost_sparse_rows *root, ost_symmetric *gram, ost_memory *memory,
                           ost_error *error)
{
    /* This bound is about twice the true count, but pages that are never touched cost nothing. */
    int64_t bound = root->column_count;
    for (int32_t r = 0; r < root->row_count; r++) {
        int64_t length = root->starts[r + 1] - root->starts[r];
        bound += length * (length - 1) / 2;
    }
    if (bound > INT32_MAX)
        return OST_FAIL(error, "the mesh is too large to factor; decimate it or solve it in parts");
    ost_memory_mark start = ost_mark_memory(memory);
    ost_sparse_rows by_column;
    int32_t size = root->column_count, *slot = OST_TEMP(memory, int32_t, size);
    *gram = (ost_symmetric){size, OST_KEEP(memory, int32_t, size + 1),
                            OST_KEEP(memory, int32_t, bound), OST_KEEP(memory, double, bound)};
    OST_TRY(transpose(root, &by_column, memory));
    for (int32_t c = 0; c < size; c++)
        gram->starts[c + 1] = write_column(root, &by_column, c, slot, gram);
    ost_rewind_memory(memory, start);
    return OST_OK;
}

/* ---- The left-looking factorisation in double-double ---- */

/* The part of a finished column of L that later columns have yet to use. */
typedef struct {
    const int32_t *rows;
    const double *high, *low;
    int32_t count;
    int32_t next; /* The next column whose first row is the same, plus one; or 0. */
} remainder_of_column;

typedef struct {
    const ost_sparse_rows *root;
    ost_sparse_rows by_column;
    int32_t *place; /* By column of B: its row in L. */
    ost_dd *sums;   /* By row of L: the column under way. It is zero between columns. */
    remainder_of_column *remainders;
    int32_t *waiting; /* By row of L: the first remainder that starts in it, plus one; or 0. */
} precise_work;

static void add_gram_column(const precise_work *work, int32_t original)
{
    const ost_sparse_rows *root = work->root, *by_column = &work->by_column;
    for (int32_t i = by_column->starts[original]; i < by_column->starts[original + 1]; i++) {
        int32_t r = by_column->columns[i];
        for (int32_t e = root->starts[r]; e < root->starts[r + 1]; e++) {
            int32_t row = work->place[root->columns[e]];
            ost_dd term =
                ost_dd_mul((ost_dd){by_column->values[i], 0}, (ost_dd){root->values[e], 0});
            if (row >= work->place[original])
                work->sums[row] = ost_dd_add(work->sums[row], term);
        }
    }
}

/* Drops the first row of a remainder, and has the rest wait for the column of its next row. */
static void advance(const precise_work *work, int32_t column)
{
    remainder_of_column *rest = &work->remainders[column];
    rest->rows++, rest->high++, rest->low++;
    if (--rest->count == 0)
        return;
    rest->next = work->waiting[rest->rows[0]];
    work->waiting[rest->rows[0]] = column + 1;
}

static void subtract_earlier_columns(const precise_work *work, int32_t column)
{
    for (int32_t link = work->waiting[column]; link;) {
        remainder_of_column rest = work->remainders[link - 1];
        ost_dd multiple = {-rest.high[0], -rest.low[0]};
        for (int32_t i = 0; i < rest.count; i++) {
            ost_dd term = ost_dd_mul(multiple, (ost_dd){rest.high[i], rest.low[i]});
            work->sums[rest.rows[i]] = ost_dd_add(work->sums[rest.rows[i]], term);
        }
        advance(work, link - 1);
        link = rest.next;
    }
}

static ost_status finish_column(const precise_work *work, const int32_t *rows, int32_t count,
                                double *high, double *low)
{
    ost_dd pivot = work->sums[rows[0]];
    if (!(pivot.high > 0 && isfinite(pivot.high)))
        return OST_SINGULAR;
    ost_dd scale = ost_dd_inverse_sqrt(pivot);
    for (int32_t i = 0; i < count; i++) {
        ost_dd value = ost_dd_mul(work->sums[rows[i]], scale);
        high[i] = value.high, low[i] = value.low;
        work->sums[rows[i]] = (ost_dd){0, 0};
    }
    work->remainders[rows[0]] = (remainder_of_column){rows, high, low, count, 0};
    advance(work, rows[0]);
    return OST_OK;
}

ost_status ost_factor_gram_precisely(const ost_sparse_rows *root, ost_supernodal *factor,
                                     ost_progress *progress, ost_memory *memory)
{
    int64_t total = 0;
    for (int32_t s = 0; s < factor->supernode_count; s++)
        total += (int64_t)factor->supernodes[s].width * factor->supernodes[s].height;
    ost_memory_mark start = ost_mark_memory(memory);
    double *high = OST_KEEP(memory, double, total), *low = OST_TEMP(memory, double, total);
    precise_work work = {.root = root,
                         .place = OST_TEMP(memory, int32_t, factor->size),
                         .sums = OST_TEMP(memory, ost_dd, factor->size),
                         .remainders = OST_TEMP(memory, remainder_of_column, factor->size),
                         .waiting = OST_TEMP(memory, int32_t, factor->size)};
    OST_TRY(transpose(root, &work.by_column, memory));
    for (int32_t row = 0; row < factor->size; row++)
        work.place[factor->original[row]] = row;

    for (int32_t s = 0; s < factor->supernode_count; s++) {
        ost_supernode *block = &factor->supernodes[s];
        block->values = high;
        for (int32_t c = 0; c < block->width; c++, high += block->height, low += block->height) {
            add_gram_column(&work, factor->original[block->rows[c]]);
            subtract_earlier_columns(&work, block->rows[c]);
            OST_TRY(finish_column(&work, block->rows + c, block->height - c, high + c, low + c));
        }
        OST_TRY(ost_progress_update(progress, (double)block->rows[0] / factor->size));
    }
    ost_rewind_memory(memory, start);
    return OST_OK;
}
