#include "geom/polyharmonic.h"

#include "base/pool.h"
#include "geom/thin_plate.h"
#include "sparse/cholesky.h"
#include "sparse/dissection.h"

/* These margins of mollification are tried in turn, until the factor is accurate. An equilateral
 * triangle has a margin of a third of its perimeter. */
static const double MARGINS[] = {1e-5, 3e-3, 0.1};
static const double ACCURACY = 1e-5;
enum { MAX_PASSES = 6, GRAIN = 8192 };

/* A thin plate that needs more passes than this is factored again in double-double, provided that
 * this takes at most PRECISE_OPERATIONS for each row. Strips and fans take far fewer. */
enum { FEW_PASSES = 2, PRECISE_OPERATIONS = 8000 };

/* The factor of a thin plate is stored in floats if it has more values than this. */
enum { MAX_DOUBLES = 1 << 26 };

/* From this many rows on, nested dissection saves more time than it takes. */
enum { MIN_DISSECTED_ROWS = 200000, STAGE_ROWS = 16000 };

/* ---- Assembly of orders 1 and 3 ---- */

/* A sparse accumulator over members. slot[member] is the member's index in `members`,
 * if it is listed. */
typedef struct {
    int32_t count;
    int32_t *members, *slot;
    double *values;
} column;

static void add_to(column *sum, int32_t member, double value)
{
    int32_t at = sum->slot[member];
    if (at >= sum->count || sum->members[at] != member) {
        at = sum->slot[member] = sum->count++;
        sum->members[at] = member;
        sum->values[at] = 0;
    }
    sum->values[at] += value;
}

/* Computes the matrix's column for member `m`, and returns whichever
 * of the two accumulators holds it. */
static const column *column_of(const ost_polyharmonic *system, int32_t m, column pair[2])
{
    const ost_patch *patch = system->patch;
    pair[0].count = 0;
    add_to(&pair[0], m, system->metric.areas[m]);
    for (int power = 0; power < system->order; power++) {
        column *from = &pair[power % 2], *to = &pair[1 - power % 2];
        to->count = 0;
        for (int32_t e = 0; e < from->count; e++) {
            int32_t at = from->members[e];
            double value = from->values[e] / system->metric.areas[at], diagonal = 0;
            for (int32_t i = patch->first_neighbour[at]; i < patch->first_neighbour[at + 1]; i++) {
                add_to(to, patch->neighbours[i], -system->metric.weights[i] * value);
                diagonal += system->metric.weights[i];
            }
            add_to(to, at, diagonal * value);
        }
    }
    add_to(&pair[system->order % 2], m, ost_spring(system, m));
    return &pair[system->order % 2];
}

/* Writes the entries row by row, so that the rows of each column come out rising. If `matrix` is
 * NULL, only counts each column's entries in `next`. */
static ost_status write_entries(const ost_polyharmonic *system, column pair[2], int32_t *next,
                                const ost_symmetric *matrix, ost_error *error)
{
    int64_t total = 0;
    for (int32_t row = 0; row < system->patch->free_count; row++) {
        const column *entries = column_of(system, row, pair);
        for (int32_t e = 0; e < entries->count; e++) {
            if (entries->members[e] > row)
                continue;
            int32_t at = next[entries->members[e]]++;
            if (matrix)
                matrix->rows[at] = row, matrix->values[at] = entries->values[e];
        }
        total += entries->count;
        if (total > OST_MAX_ELEMENTS)
            return OST_FAIL(error, "the system is too large: the mesh is too dense for this order, "
                                   "or one vertex has thousands of edges; use a lower order");
    }
    return OST_OK;
}

/* Returns the most free neighbours that one member has. */
static int64_t widest_fan(const ost_patch *patch)
{
    int64_t widest = 0;
    for (int32_t m = 0; m < patch->count; m++) {
        int64_t count = 0;
        for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++)
            count += patch->neighbours[i] < patch->free_count;
        widest = count > widest ? count : widest;
    }
    return widest;
}

static ost_status assemble(const ost_polyharmonic *system, ost_symmetric *matrix,
                           ost_memory *memory, ost_error *error)
{
    int32_t count = system->patch->count, size = system->patch->free_count;
    /* At order 3, a fan's rim is a dense block. */
    int64_t rim = system->order == 3 ? widest_fan(system->patch) : 0;
    if (rim * rim > OST_MAX_ELEMENTS)
        return OST_FAIL(
            error, "the system is too large: one vertex has thousands of edges; use a lower order");
    column pair[2];
    for (int i = 0; i < 2; i++)
        pair[i] = (column){0, OST_TEMP(memory, int32_t, count), OST_TEMP(memory, int32_t, count),
                           OST_TEMP(memory, double, count)};
    int32_t *next = OST_TEMP(memory, int32_t, size);
    *matrix = (ost_symmetric){.size = size, .starts = OST_KEEP(memory, int32_t, size + 1)};
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(write_entries(system, pair, next, NULL, error));
    for (int32_t c = 0; c < size; c++) {
        matrix->starts[c + 1] = matrix->starts[c] + next[c];
        next[c] = matrix->starts[c];
    }
    matrix->rows = OST_KEEP(memory, int32_t, matrix->starts[size]);
    matrix->values = OST_KEEP(memory, double, matrix->starts[size]);
    return memory->failed ? OST_NO_MEMORY : write_entries(system, pair, next, matrix, error);
}

/* ---- Solving ---- */

typedef struct {
    const ost_polyharmonic *system;
    const ost_polyharmonic_space *workspace;
    const ost_vec4 *loads, *from;
    ost_vec4 *to;
} refinement_work;

static void apply_laplacian(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const refinement_work *work = context;
    const ost_patch_metric *metric = &work->system->metric;
    for (int64_t m = begin; m < end; m++)
        work->to[m] = ost_vec4_scale(
            ost_patch_laplacian(work->system->patch, metric, work->from, m), 1 / metric->areas[m]);
}

static void find_residual(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const refinement_work *work = context;
    const ost_polyharmonic *system = work->system;
    for (int64_t m = begin; m < end; m++) {
        ost_vec4 force = ost_patch_laplacian(system->patch, &system->metric, work->from, m);
        force = ost_vec4_add(force, work->workspace->values[m], ost_spring(system, m));
        work->workspace->step[system->solver.place[m]] =
            ost_vec4_add(work->loads ? work->loads[m] : (ost_vec4){{0}}, force, -1);
    }
}

/* One pass of iterative refinement: adds the solution for the residual to the free values. The
 * residual is computed from L and M, not from their assembled product, whose rounding errors are
 * what a second pass corrects. */
static void refine_once(const ost_polyharmonic *system, const ost_vec4 *loads,
                        const ost_polyharmonic_space *workspace)
{
    const ost_patch *patch = system->patch;
    refinement_work work = {system, workspace, loads, workspace->values, NULL};
    for (int power = 1; power < system->order; power++, work.from = work.to) {
        work.to = workspace->laplacians[power - 1];
        ost_loop_run(&(ost_loop){
            .body = apply_laplacian, .context = &work, .count = patch->count, .grain = GRAIN});
    }
    ost_loop_run(&(ost_loop){
        .body = find_residual, .context = &work, .count = patch->free_count, .grain = GRAIN});
    for (int32_t flux = patch->free_count; flux < system->solver.factor.size; flux++)
        workspace->step[system->solver.place[flux]] = (ost_vec4){{0}};
    ost_solve4(&system->solver, workspace->step);
    for (int32_t m = 0; m < patch->free_count; m++)
        workspace->values[m] =
            ost_vec4_add(workspace->values[m], workspace->step[system->solver.place[m]], 1);
}

ost_status ost_reserve_polyharmonic(const ost_polyharmonic *system,
                                    ost_polyharmonic_space *workspace, ost_memory *memory)
{
    workspace->values = OST_TEMP(memory, ost_vec4, system->patch->count);
    for (int power = 1; power < system->order; power++)
        workspace->laplacians[power - 1] = OST_TEMP(memory, ost_vec4, system->patch->count);
    workspace->step = OST_TEMP(memory, ost_vec4, system->solver.length);
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

void ost_improve_polyharmonic(const ost_polyharmonic *system, const ost_vec4 *loads,
                              const ost_polyharmonic_space *workspace)
{
    for (int pass = 0; pass < system->passes; pass++)
        refine_once(system, loads, workspace);
}

void ost_solve_polyharmonic(const ost_polyharmonic *system, const ost_vec4 *loads,
                            const ost_polyharmonic_space *workspace)
{
    /* Starting from the mean of the fixed values makes a uniform translation exact, however large
     * it is. */
    const ost_patch *patch = system->patch;
    ost_vec4 sum = {{0}};
    for (int32_t m = patch->free_count; m < patch->count; m++)
        sum = ost_vec4_add(sum, workspace->values[m], 1);
    ost_vec4 mean = ost_vec4_scale(sum, 1 / ost_max(patch->count - patch->free_count, 1));
    for (int32_t m = 0; m < patch->free_count; m++)
        workspace->values[m] = mean;
    ost_improve_polyharmonic(system, loads, workspace);
}

void ost_fill_polyharmonic(const ost_polyharmonic *system, const ost_vec4 *loads,
                           const ost_polyharmonic_space *workspace, ost_vec4 *field)
{
    const ost_patch *patch = system->patch;
    for (int32_t m = patch->free_count; m < patch->count; m++)
        workspace->values[m] = field[patch->node[m]];
    ost_solve_polyharmonic(system, loads, workspace);
    for (int32_t m = 0; m < patch->free_count; m++)
        field[patch->node[m]] = workspace->values[m];
}

/* ---- Factoring ---- */

/* Prepares the solver, and sets `passes` to how many it takes to get from 0 to a known solution
 * that is 1 throughout. Leaves `passes` 0 if MAX_PASSES are too few. */
static ost_status count_passes(ost_polyharmonic *system, ost_memory *memory)
{
    const ost_patch *patch = system->patch;
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(ost_prepare_solver4(&system->solver, memory));
    ost_rewind_memory(memory, start);
    ost_polyharmonic_space workspace;
    ost_vec4 *loads = system->stiffness ? OST_TEMP(memory, ost_vec4, patch->free_count) : NULL;
    OST_TRY(ost_reserve_polyharmonic(system, &workspace, memory));
    for (int32_t m = 0; loads && m < patch->free_count; m++)
        loads[m].lane[0] = ost_spring(system, m);
    for (int32_t m = patch->free_count; m < patch->count; m++)
        workspace.values[m].lane[0] = 1;
    for (int pass = 1; pass <= MAX_PASSES && !system->passes; pass++) {
        refine_once(system, loads, &workspace);
        bool accurate = true;
        for (int32_t m = 0; m < patch->free_count; m++)
            accurate &= fabs(workspace.values[m].lane[0] - 1) < ACCURACY;
        system->passes = accurate ? pass : 0;
    }
    /* Floats are rounded so as to keep a constant solution, but any other needs a further pass. */
    if (system->solver.single && system->passes == 1)
        system->passes = 2;
    return OST_OK;
}

static ost_status assemble_thin_plate(const ost_polyharmonic *system, ost_symmetric *matrix,
                                      ost_memory *memory, ost_error *error)
{
    ost_sparse_rows rows;
    OST_TRY(ost_thin_plate_rows(system, &rows, memory, error));
    return ost_gram_matrix(&rows, matrix, memory, error);
}

/* Assembles the matrix in `scratch`, and analyses it. */
static ost_status analyse(const ost_polyharmonic *system, ost_symmetric *matrix,
                          ost_cholesky **cholesky, ost_memory *memory, ost_memory *scratch,
                          ost_error *error)
{
    ost_memory_mark start = ost_mark_memory(scratch);
    OST_TRY((system->order == 2 ? assemble_thin_plate : assemble)(system, matrix, scratch, error));
    ost_rewind_memory(scratch, start);
    int32_t *stages = NULL;
    /* Fluxes have no place in space, so a matrix with any is not dissected. */
    if (system->order == 2 && matrix->size >= MIN_DISSECTED_ROWS &&
        matrix->size == system->patch->free_count) {
        stages = OST_KEEP(scratch, int32_t, matrix->size);
        OST_TRY(
            ost_dissect_into_stages(matrix, system->patch->points, STAGE_ROWS, stages, scratch));
        ost_rewind_memory(scratch, start);
    }
    return ost_cholesky_analyse_whole(matrix, stages, cholesky, memory, error);
}

/* How the factor is computed and stored. SMALLEST is floats for a large thin plate, and else
 * doubles. */
typedef enum { SMALLEST, DOUBLES, DOUBLE_DOUBLES } precision;

typedef struct {
    double margin; /* The margin of mollification. */
    precision precision;
    bool affordable; /* The attempt sets this: whether double-double would be quick enough. */
} factoring_attempt;

static ost_status factor_quickly(ost_polyharmonic *system, factoring_attempt *attempt,
                                 ost_progress *progress, ost_memory *memory, ost_memory *scratch,
                                 ost_error *error)
{
    ost_symmetric matrix;
    ost_cholesky *cholesky;
    ost_solver4 *solver = &system->solver;
    OST_TRY(analyse(system, &matrix, &cholesky, memory, scratch, error));
    attempt->affordable =
        ost_cholesky_operations(cholesky) <= (double)PRECISE_OPERATIONS * matrix.size;
    OST_TRY(ost_progress_update(progress, 0.1));
    solver->single = attempt->precision == SMALLEST && system->order == 2 &&
                     ost_cholesky_storage_size(cholesky) > MAX_DOUBLES;
    if (solver->single)
        return ost_cholesky_factor_into_floats(cholesky, &matrix, scratch, &solver->factor,
                                               progress, memory);
    return ost_cholesky_factor_once(cholesky, &matrix, scratch, &solver->factor, memory, error);
}

/* Factors a thin plate in double-double. Its condition number grows with the fourth power of its
 * length in edges, and so passes the precision of doubles at about ten thousand. */
static ost_status factor_precisely(ost_polyharmonic *system, ost_progress *progress,
                                   ost_memory *memory, ost_memory *scratch, ost_error *error)
{
    ost_symmetric matrix;
    ost_cholesky *cholesky;
    OST_TRY(analyse(system, &matrix, &cholesky, memory, scratch, error));
    /* Factoring an identity with the matrix's pattern gives the factor's pattern, and cannot fail.
     */
    for (int32_t c = 0; c < matrix.size; c++) {
        for (int32_t e = matrix.starts[c]; e < matrix.starts[c + 1]; e++)
            matrix.values[e] = matrix.rows[e] == c;
    }
    OST_TRY(ost_cholesky_factor_once(cholesky, &matrix, scratch, &system->solver.factor, memory,
                                     error));
    ost_sparse_rows rows;
    OST_TRY(ost_thin_plate_rows(system, &rows, scratch, error));
    return ost_factor_gram_precisely(&rows, &system->solver.factor, progress, memory);
}

/* Replaces what `memory` holds by a new factor. If the factor is singular or inaccurate,
 * returns OST_OK and leaves `passes` 0. */
static ost_status try_factoring(ost_polyharmonic *system, factoring_attempt *attempt,
                                ost_progress *progress, ost_memory *memory, ost_error *error)
{
    ost_memory_release(memory);
    ost_memory_mark start = ost_mark_memory(memory);
    system->passes = 0;
    system->solver.single = false;
    OST_TRY(ost_measure_patch(system->patch, attempt->margin, &system->metric, memory));
    ost_memory scratch = {0};
    ost_status status = attempt->precision == DOUBLE_DOUBLES
                            ? factor_precisely(system, progress, memory, &scratch, error)
                            : factor_quickly(system, attempt, progress, memory, &scratch, error);
    ost_memory_release(&scratch);
    if (status == OST_OK)
        status = count_passes(system, memory);
    ost_rewind_memory(memory, start);
    return status == OST_SINGULAR ? OST_OK : status;
}

ost_status ost_factor_polyharmonic(ost_polyharmonic *system, ost_progress *progress,
                                   ost_memory *memory, ost_error *error)
{
    system->passes = 0;
    if (system->patch->free_count == 0)
        return ost_measure_patch(system->patch, MARGINS[0], &system->metric, memory);
    /* The factor has a memory of its own, so that a failed attempt can be freed. */
    ost_memory *own = ost_new_memory(memory);
    if (!own)
        return OST_NO_MEMORY;
    for (size_t i = 0; i < sizeof MARGINS / sizeof *MARGINS && !system->passes; i++) {
        factoring_attempt attempt = {.margin = MARGINS[i]};
        OST_TRY(try_factoring(system, &attempt, progress, own, error));
        bool slow = !system->passes || system->passes > FEW_PASSES;
        if (slow && system->order == 2 && attempt.affordable)
            attempt.precision = DOUBLE_DOUBLES;
        else if (!system->passes && system->solver.single)
            attempt.precision = DOUBLES;
        if (attempt.precision != SMALLEST)
            OST_TRY(try_factoring(system, &attempt, progress, own, error));
        system->roughened = i > 0;
    }
    if (!system->passes)
        return OST_FAIL(error,
                        "the system of order %d cannot be solved accurately for %d vertices; "
                        "use a lower order or a smaller region",
                        system->order, system->patch->free_count);
    return OST_OK;
}
