#include "sparse/solve4.h"

#include <string.h>

#include "base/pool.h"
#include "sparse/solve4_kernels.h"

/* A branch holds at most 1 / BRANCH_DIVISOR of the factor's values, or MIN_BRANCH_LIMIT values if
 * that is more. */
enum { BRANCH_DIVISOR = 8, MIN_BRANCH_LIMIT = 1 << 16 };

static void forward(ost_supernode block, bool single, ost_vec4 *x)
{
    if (single)
        forward_block(block, true, x);
    else
        forward_block(block, false, x);
}

static void backward(ost_supernode block, bool single, ost_vec4 *x)
{
    if (single)
        backward_block(block, true, x);
    else
        backward_block(block, false, x);
}

/* Sets `first` so that the subtree of supernode s runs from first[s] to s,
 * as it does in postorder. */
static void find_subtrees(const ost_supernodal *factor, int32_t *of_row, int32_t *first)
{
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        first[s] = s;
        for (int32_t row = factor->supernodes[s].rows[0]; row < ost_end_column(factor, s); row++)
            of_row[row] = s;
    }
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        ost_supernode block = factor->supernodes[s];
        int32_t parent = block.height > block.width ? of_row[block.rows[block.width]] : s;
        first[parent] = first[s] < first[parent] ? first[s] : first[parent];
    }
}

/* Gives the branch a spare row for each row that it reaches outside itself. All such rows are rows
 * of the branch's root. */
static void divert_rows(ost_solver4 *solver, ost_branch branch, int32_t *spare)
{
    const ost_supernodal *factor = &solver->factor;
    ost_supernode root = factor->supernodes[branch.root];
    for (int32_t r = root.width; r < root.height; r++)
        spare[root.rows[r]] = solver->length++;
    for (int32_t s = branch.first; s <= branch.root; s++) {
        int32_t *rows = solver->forward_rows[s];
        for (int32_t r = factor->supernodes[s].height - 1;
             rows[r] >= ost_end_column(factor, branch.root); r--)
            rows[r] = spare[rows[r]];
    }
}

/* Copies each supernode's rows into `forward_rows`, and sets before[s] to the count of values in
 * the supernodes before s. */
static ost_status copy_rows(ost_solver4 *solver, int64_t *before, ost_memory *memory)
{
    const ost_supernodal *factor = &solver->factor;
    int64_t count = 0;
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        ost_supernode block = factor->supernodes[s];
        before[s + 1] = before[s] + (int64_t)block.width * block.height;
        count += block.height;
    }
    int32_t *rows = OST_KEEP(memory, int32_t, count);
    solver->forward_rows = OST_KEEP(memory, int32_t *, factor->supernode_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        ost_supernode block = factor->supernodes[s];
        solver->forward_rows[s] = memcpy(rows, block.rows, (size_t)block.height * sizeof *rows);
        rows += block.height;
    }
    return OST_OK;
}

ost_status ost_prepare_solver4(ost_solver4 *solver, ost_memory *memory)
{
    const ost_supernodal *factor = &solver->factor;
    int32_t count = factor->supernode_count;
    int32_t *by_row = OST_TEMP(memory, int32_t, factor->size);
    int32_t *first = OST_TEMP(memory, int32_t, count);
    solver->place = OST_KEEP(memory, int32_t, factor->size);
    int64_t *before = OST_TEMP(memory, int64_t, count + 1);
    solver->branches = OST_KEEP(memory, ost_branch, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t row = 0; row < factor->size; row++)
        solver->place[factor->original[row]] = row;
    OST_TRY(copy_rows(solver, before, memory));
    find_subtrees(factor, by_row, first);

    int64_t limit = before[count] / BRANCH_DIVISOR;
    limit = limit > MIN_BRANCH_LIMIT ? limit : MIN_BRANCH_LIMIT;
    solver->length = factor->size;
    solver->branches += count;
    solver->branch_count = 0;
    for (int32_t s = count - 1; s >= 0; s--) {
        if (before[s + 1] - before[first[s]] > limit)
            continue;
        *--solver->branches = (ost_branch){first[s], s, solver->length};
        solver->branch_count++;
        divert_rows(solver, *solver->branches, by_row);
        s = first[s];
    }
    return OST_OK;
}

typedef struct {
    const ost_solver4 *solver;
    ost_solve4_kernels kernels;
    ost_vec4 *x;
} solve4_work;

static bool any_nonzero(const ost_vec4 *x, const int32_t *rows, int32_t count)
{
    for (int32_t r = count - 1; r >= 0; r--) {
        if (!ost_vec4_is_zero(x[rows[r]]))
            return true;
    }
    return false;
}

static void forward_range(const solve4_work *work, int32_t first, int32_t end)
{
    const ost_supernodal *factor = &work->solver->factor;
    for (int32_t s = first; s < end; s++) {
        ost_supernode block = factor->supernodes[s];
        block.rows = work->solver->forward_rows[s];
        if (any_nonzero(work->x, block.rows, block.width))
            work->kernels.forward(block, work->solver->single, work->x);
    }
}

static void backward_range(const solve4_work *work, int32_t first, int32_t end)
{
    for (int32_t s = end - 1; s >= first; s--) {
        ost_supernode block = work->solver->factor.supernodes[s];
        if (any_nonzero(work->x, block.rows, block.height))
            work->kernels.backward(block, work->solver->single, work->x);
    }
}

static void forward_branches(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const solve4_work *work = context;
    for (int64_t b = begin; b < end; b++)
        forward_range(work, work->solver->branches[b].first, work->solver->branches[b].root + 1);
}

static void backward_branches(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const solve4_work *work = context;
    for (int64_t b = begin; b < end; b++)
        backward_range(work, work->solver->branches[b].first, work->solver->branches[b].root + 1);
}

static void solve_trunk(const solve4_work *work)
{
    const ost_solver4 *solver = work->solver;
    int32_t next = 0;
    for (int32_t b = 0; b < solver->branch_count; b++) {
        ost_branch branch = solver->branches[b];
        forward_range(work, next, branch.first);
        ost_supernode root = solver->factor.supernodes[branch.root];
        const ost_vec4 *spare = work->x + branch.first_spare;
        for (int32_t r = root.width; r < root.height; r++)
            work->x[root.rows[r]] = ost_vec4_add(work->x[root.rows[r]], *spare++, 1);
        next = branch.root + 1;
    }
    forward_range(work, next, solver->factor.supernode_count);

    int32_t end = solver->factor.supernode_count;
    for (int32_t b = solver->branch_count - 1; b >= 0; b--) {
        backward_range(work, solver->branches[b].root + 1, end);
        end = solver->branches[b].first;
    }
    backward_range(work, 0, end);
}

void ost_solve4(const ost_solver4 *solver, ost_vec4 *x)
{
    solve4_work work = {solver, {forward, backward}, x};
#if OST_X86
    if (ost_use_avx2())
        work.kernels = ost_solve4_kernels_avx2;
#endif
    memset(x + solver->factor.size, 0, (size_t)(solver->length - solver->factor.size) * sizeof *x);
    /* Branches are batched, because hair cards make thousands of tiny ones. */
    ost_loop loop = {.context = &work, .count = solver->branch_count};
    loop.grain = 1 + loop.count / 256;
    ost_loop up = loop, down = loop;
    up.body = forward_branches;
    down.body = backward_branches;
    ost_loop_run(&up);
    solve_trunk(&work);
    ost_loop_run(&down);
}
