#include "sparse/solve4.h"

#include <string.h>

#include "base/pool.h"
#include "sparse/solve4_kernels.h"

/* A branch holds at most this share of the factor, but need not be smaller than the least. */
enum { BRANCH_SHARE = 8, LEAST_BRANCH = 1 << 16 };

static void forward(ost_supernode block, ost_quad *x)
{
    forward_block(block, x);
}

static void backward(ost_supernode block, ost_quad *x)
{
    backward_block(block, x);
}

/* In postorder, a subtree runs from `first[s]` to s. */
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

/* Every row that a subtree reaches outside itself is a row of its root. */
static void divert_rows(ost_quad_solver *solver, ost_branch branch, int32_t *spare)
{
    const ost_supernodal *factor = &solver->factor;
    ost_supernode root = factor->supernodes[branch.root];
    for (int32_t r = root.width; r < root.height; r++)
        spare[root.rows[r]] = solver->length++;
    for (int32_t s = branch.first; s <= branch.root; s++) {
        int32_t *rows = solver->upward_rows[s];
        for (int32_t r = factor->supernodes[s].height - 1;
             rows[r] >= ost_end_column(factor, branch.root); r--)
            rows[r] = spare[rows[r]];
    }
}

/* Sets before[s] to the count of values in the supernodes before s. */
static ost_status copy_rows(ost_quad_solver *solver, int64_t *before, ost_memory *memory)
{
    const ost_supernodal *factor = &solver->factor;
    int64_t count = 0;
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        ost_supernode block = factor->supernodes[s];
        before[s + 1] = before[s] + (int64_t)block.width * block.height;
        count += block.height;
    }
    int32_t *rows = OST_KEEP(memory, int32_t, count);
    solver->upward_rows = OST_KEEP(memory, int32_t *, factor->supernode_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < factor->supernode_count; s++) {
        ost_supernode block = factor->supernodes[s];
        solver->upward_rows[s] = memcpy(rows, block.rows, (size_t)block.height * sizeof *rows);
        rows += block.height;
    }
    return OST_OK;
}

ost_status ost_prepare_quad_solver(ost_quad_solver *solver, ost_memory *memory)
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

    int64_t most = before[count] / BRANCH_SHARE;
    most = most > LEAST_BRANCH ? most : LEAST_BRANCH;
    solver->length = factor->size;
    solver->branches += count;
    solver->branch_count = 0;
    for (int32_t s = count - 1; s >= 0; s--) {
        if (before[s + 1] - before[first[s]] > most)
            continue;
        *--solver->branches = (ost_branch){first[s], s, solver->length};
        solver->branch_count++;
        divert_rows(solver, *solver->branches, by_row);
        s = first[s];
    }
    return OST_OK;
}

typedef struct {
    const ost_quad_solver *solver;
    ost_quad_substitution kernels;
    ost_quad *x;
} solving;

static bool any_in(const ost_quad *x, const int32_t *rows, int32_t count)
{
    for (int32_t r = count - 1; r >= 0; r--) {
        if (!ost_quad_is_zero(x[rows[r]]))
            return true;
    }
    return false;
}

static void go_up(const solving *job, int32_t first, int32_t end)
{
    const ost_supernodal *factor = &job->solver->factor;
    for (int32_t s = first; s < end; s++) {
        ost_supernode block = factor->supernodes[s];
        block.rows = job->solver->upward_rows[s];
        if (any_in(job->x, block.rows, block.width))
            job->kernels.forward(block, job->x);
    }
}

static void go_down(const solving *job, int32_t first, int32_t end)
{
    for (int32_t s = end - 1; s >= first; s--) {
        ost_supernode block = job->solver->factor.supernodes[s];
        if (any_in(job->x, block.rows, block.height))
            job->kernels.backward(block, job->x);
    }
}

static void up_branches(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const solving *job = context;
    for (int64_t b = begin; b < end; b++)
        go_up(job, job->solver->branches[b].first, job->solver->branches[b].root + 1);
}

static void down_branches(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const solving *job = context;
    for (int64_t b = begin; b < end; b++)
        go_down(job, job->solver->branches[b].first, job->solver->branches[b].root + 1);
}

static void through_trunk(const solving *job)
{
    const ost_quad_solver *solver = job->solver;
    int32_t next = 0;
    for (int32_t b = 0; b < solver->branch_count; b++) {
        ost_branch branch = solver->branches[b];
        go_up(job, next, branch.first);
        ost_supernode root = solver->factor.supernodes[branch.root];
        const ost_quad *spare = job->x + branch.first_spare;
        for (int32_t r = root.width; r < root.height; r++)
            job->x[root.rows[r]] = ost_quad_add(job->x[root.rows[r]], *spare++, 1);
        next = branch.root + 1;
    }
    go_up(job, next, solver->factor.supernode_count);

    int32_t end = solver->factor.supernode_count;
    for (int32_t b = solver->branch_count - 1; b >= 0; b--) {
        go_down(job, solver->branches[b].root + 1, end);
        end = solver->branches[b].first;
    }
    go_down(job, 0, end);
}

void ost_solve_quads(const ost_quad_solver *solver, ost_quad *x)
{
    solving job = {solver, {forward, backward}, x};
#if OST_X86
    if (ost_use_avx2())
        job.kernels = ost_quad_substitution_avx2;
#endif
    memset(x + solver->factor.size, 0, (size_t)(solver->length - solver->factor.size) * sizeof *x);
    /* Hair cards make thousands of tiny branches. */
    ost_loop loop = {.context = &job, .count = solver->branch_count};
    loop.grain = 1 + loop.count / 256;
    ost_loop up = loop, down = loop;
    up.body = up_branches;
    down.body = down_branches;
    ost_loop_run(&up);
    through_trunk(&job);
    ost_loop_run(&down);
}
