#include "sparse/multifrontal.h"

#include <string.h>

#include "base/pool.h"
#include "sparse/front_kernels.h"

/* A front's update is shared among threads by strips of columns, if it has so many products. */
enum { STRIP_WIDTH = 24, MIN_SHARED_PRODUCTS = 1 << 21 };

static bool factor_panel(const ost_front *front)
{
    return factor_front_panel(front);
}

static void update(const ost_front *front, int32_t first, int32_t end)
{
    update_columns(front, front->width, first, end);
}

/* What remains of a front is its update matrix, which waits on a stack for the parent's front. */
typedef struct {
    const int32_t *rows;
    int32_t size;
    int64_t start; /* Where its values begin on the stack. */
} update_matrix;

typedef struct {
    const ost_symmetric *matrix;
    ost_front_kernels kernels;
    ost_front front;
    double *stack;
    update_matrix *updates;
    int32_t update_count;
    int32_t *place;    /* By row of L: its row in the current front. */
    int32_t *relative; /* By row of an update matrix: its row in the current front. */
    ost_supernodal result;
    float *singles; /* Where the next columns of the factor go. */
} multifrontal_work;

static int64_t triangle(int64_t size)
{
    return size * (size + 1) / 2;
}

static int64_t top_of_stack(const multifrontal_work *work)
{
    if (work->update_count == 0)
        return 0;
    update_matrix last = work->updates[work->update_count - 1];
    return last.start + triangle(last.size);
}

static bool child_is_on_top(const multifrontal_work *work, ost_supernode block)
{
    return work->update_count > 0 &&
           work->updates[work->update_count - 1].rows[0] < block.rows[0] + block.width;
}

/* Records the supernode's update matrix as the top of the stack. A root has none. */
static void push_update(multifrontal_work *work, ost_supernode block)
{
    update_matrix rest = {block.rows + block.width, block.height - block.width, top_of_stack(work)};
    if (rest.size > 0)
        work->updates[work->update_count++] = rest;
}

/* Sums the supernode's front, above the stack, and pops its children's update matrices. */
static void assemble_front(multifrontal_work *work, ost_supernode block)
{
    const ost_symmetric *matrix = work->matrix;
    ost_front *front = &work->front;
    front->size = block.height;
    front->values = work->stack + top_of_stack(work);
    memset(front->values, 0, (size_t)triangle(block.height) * sizeof(double));
    for (int32_t r = 0; r < block.height; r++)
        work->place[block.rows[r]] = r;
    for (int32_t c = 0; c < block.width; c++) {
        double *column = ost_front_column(front, c);
        for (int32_t e = matrix->starts[block.rows[c]]; e < matrix->starts[block.rows[c] + 1]; e++)
            column[work->place[matrix->rows[e]]] = matrix->values[e];
    }
    while (child_is_on_top(work, block)) {
        update_matrix child = work->updates[--work->update_count];
        const double *values = work->stack + child.start;
        for (int32_t r = 0; r < child.size; r++)
            work->relative[r] = work->place[child.rows[r]];
        for (int32_t c = 0; c < child.size; c++) {
            double *column = ost_front_column(front, work->relative[c]);
            for (int32_t r = c; r < child.size; r++)
                column[work->relative[r]] += *values++;
        }
    }
}

static void update_strips(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const multifrontal_work *work = context;
    const ost_front *front = &work->front;
    for (int32_t strip = (int32_t)begin; strip < end; strip++) {
        int32_t first = strip * STRIP_WIDTH, last = first + STRIP_WIDTH;
        first = first < front->width ? front->width : first;
        last = last < front->size ? last : front->size;
        if (first < last)
            work->kernels.update(front, first, last);
    }
}

static int32_t panel_width(ost_supernode block, int32_t first)
{
    return block.width - first < OST_PANEL_WIDTH ? block.width - first : OST_PANEL_WIDTH;
}

/* Rounds a column to floats. The last entry, which is usually among the smallest, takes up the
 * others' errors. That keeps the column's sum, so that smooth solutions hardly feel the rounding.
 */
static void round_column(const double *column, int32_t count, float *rounded)
{
    double error = 0;
    for (int32_t r = 0; r < count - 1; r++) {
        rounded[r] = (float)column[r];
        error += column[r] - rounded[r];
    }
    rounded[count - 1] = (float)(column[count - 1] + error);
}

/* Eliminates the front's first `width` columns, which become a supernode of the result. */
static ost_status eliminate_panel(multifrontal_work *work, const int32_t *rows, int32_t width)
{
    ost_front *front = &work->front;
    front->width = width;
    if (!work->kernels.factor_panel(front))
        return OST_SINGULAR;
    int32_t strips = (front->size + STRIP_WIDTH - 1) / STRIP_WIDTH;
    if (triangle(front->size - width) * width < MIN_SHARED_PRODUCTS)
        update_strips(work, 0, strips, 0);
    else
        ost_loop_run(
            &(ost_loop){.body = update_strips, .context = work, .count = strips, .grain = 1});

    work->result.supernodes[work->result.supernode_count++] =
        (ost_supernode){width, front->size, rows, {.singles = work->singles}};
    for (int32_t c = 0; c < width; c++, work->singles += front->size)
        round_column(ost_front_column(front, c) + c, front->size - c, work->singles + c);
    front->values += triangle(front->size) - triangle(front->size - width);
    front->size -= width;
    return OST_OK;
}

/* Runs through the stack's pushes and pops to find how much room is needed, and allocates it. */
static ost_status reserve(multifrontal_work *work, const ost_supernodal *pattern,
                          ost_memory *memory)
{
    work->updates = OST_TEMP(memory, update_matrix, pattern->supernode_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    int64_t stack = 0, tallest = 0, values = 0, panels = 0;
    for (int32_t s = 0; s < pattern->supernode_count; s++) {
        ost_supernode block = pattern->supernodes[s];
        int64_t top = top_of_stack(work) + triangle(block.height);
        stack = top > stack ? top : stack;
        tallest = block.height > tallest ? block.height : tallest;
        for (int32_t first = 0; first < block.width; first += OST_PANEL_WIDTH, panels++)
            values += (int64_t)panel_width(block, first) * (block.height - first);
        while (child_is_on_top(work, block))
            work->update_count--;
        push_update(work, block);
    }
    work->stack = OST_TEMP(memory, double, stack);
    work->front.panel = OST_TEMP(memory, double, (tallest + OST_TILE_ROWS) * OST_PANEL_WIDTH);
    work->place = OST_TEMP(memory, int32_t, pattern->size);
    work->relative = OST_TEMP(memory, int32_t, tallest);
    work->singles = OST_KEEP(memory, float, values);
    work->result = (ost_supernodal){pattern->size, 0, pattern->original,
                                    OST_KEEP(memory, ost_supernode, panels)};
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

ost_status ost_factor_into_floats(const ost_symmetric *matrix, ost_supernodal *factor,
                                  ost_progress *progress, ost_memory *memory)
{
    multifrontal_work work = {.matrix = matrix, .kernels = {factor_panel, update}};
#if OST_X86
    if (ost_use_avx2())
        work.kernels = ost_front_kernels_avx2;
#endif
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(reserve(&work, factor, memory));
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        ost_supernode block = factor->supernodes[s];
        assemble_front(&work, block);
        for (int32_t first = 0; first < block.width; first += OST_PANEL_WIDTH)
            OST_TRY(eliminate_panel(&work, block.rows + first, panel_width(block, first)));
        memmove(work.stack + top_of_stack(&work), work.front.values,
                (size_t)triangle(work.front.size) * sizeof(double));
        push_update(&work, block);
        OST_TRY(ost_progress_update(progress, (double)block.rows[0] / factor->size));
    }
    ost_rewind_memory(memory, start);
    *factor = work.result;
    return OST_OK;
}
