#include "weights/diffusion_step.h"

#include <string.h>

#include "base/groups.h"
#include "sparse/local_solve.h"

/* A tie's stiffness, and a pinned node's mass, as multiples of the node's area. */
static const double TIE_STIFFNESS = 6;
static const double PINNED_MASS = 1e3;

/* A light shell's mass, stiffness and springs are all scaled by this. Its own equations are then
 * unchanged, and the matrix stays symmetric, but the surface that it is tied
 * to is barely affected. */
static const double LIGHT_DENSITY = 0.05;

/* A speck's mass would be lost in rounding beside its stiffness, so a node's mass is at least this
 * fraction of its stiffness. */
static const double LEAST_MASS = 1e-9;

/* Two tied nodes within this distance are as good as one, and their spring is far stiffer. */
static const double COINCIDENT = 2e-3;

static const double FLOOR = 1e-3;

/* Returns a factor that falls from 1 to 0 as `distance` crosses the second half
 * of the tie's reach. */
static double closeness(const ost_tie *tie, double distance)
{
    return ost_clamp(2 - 2 * distance / (tie->rim ? OST_RIM_TIE_REACH : OST_TIE_REACH), 0, 1);
}

/* Returns the closeness of a tie's nearest corner. A spring goes to that corner alone, which keeps
 * the matrix an M-matrix, so the spring must fade where the corner is far off,
 * as on a coarse mesh. */
static double corner_closeness(const ost_surface *surface, const ost_tie *tie)
{
    return closeness(tie,
                     ost_distance(surface->points[tie->node], surface->points[tie->corners[0]]));
}

static ost_status build_pattern(ost_diffusion_step *step, ost_memory *memory)
{
    const ost_symmetric *laplacian = step->laplacian;
    const ost_ties *ties = step->ties;
    int32_t size = laplacian->size, count = 0;
    int64_t most = (int64_t)laplacian->starts[size] + ties->count;
    int32_t *columns = OST_TEMP(memory, int32_t, ties->count);
    int32_t *latest = OST_TEMP(memory, int32_t, size); /* By row: its latest entry, plus one. */
    ost_symmetric *matrix = &step->matrix;
    *matrix = (ost_symmetric){size, OST_KEEP(memory, int32_t, size + 1),
                              OST_KEEP(memory, int32_t, most), OST_KEEP(memory, double, most)};
    step->entries = OST_KEEP(memory, int32_t, ties->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < ties->count; t++) {
        const ost_tie *tie = &ties->items[t];
        columns[t] = tie->node < tie->corners[0] ? tie->node : tie->corners[0];
        columns[t] = corner_closeness(step->surface, tie) > 0 ? columns[t] : -1;
        step->entries[t] = -1;
    }
    ost_groups springs;
    OST_TRY(ost_group_by_key(columns, NULL, ties->count, size, &springs, memory));
    for (int32_t c = 0; c < size; c++) {
        for (int32_t e = laplacian->starts[c]; e < laplacian->starts[c + 1]; e++) {
            matrix->rows[count] = laplacian->rows[e];
            latest[laplacian->rows[e]] = ++count;
        }
        for (int32_t i = springs.starts[c]; i < springs.starts[c + 1]; i++) {
            const ost_tie *tie = &ties->items[springs.items[i]];
            int32_t row = tie->node + tie->corners[0] - c;
            if (latest[row] <= matrix->starts[c]) {
                matrix->rows[count] = row;
                latest[row] = ++count;
            }
            step->entries[springs.items[i]] = latest[row] - 1;
        }
        matrix->starts[c + 1] = count;
    }
    return OST_OK;
}

ost_status ost_plan_diffusion_step(ost_diffusion_step *step, ost_memory *memory, ost_error *error)
{
    OST_TRY(build_pattern(step, memory));
    int32_t size = step->matrix.size;
    if (step->plan && step->matrix.starts[size] == step->laplacian->starts[size])
        return OST_OK;
    ost_embedding layout = {step->surface->points, step->surface->shell};
    return ost_plan_subdomains(&step->matrix, layout, &step->plan, memory, error);
}

static bool is_pinned(const ost_diffusion_step *step, int32_t node)
{
    return step->pinned && step->pinned[node];
}

static double density(const ost_diffusion_step *step, int32_t node)
{
    return step->light && step->light[node] ? LIGHT_DENSITY : 1;
}

static void add_spring(const ost_symmetric *matrix, int32_t entry, int32_t a, int32_t b,
                       double stiffness)
{
    matrix->values[entry] -= stiffness;
    *ost_diagonal(matrix, a) += stiffness;
    *ost_diagonal(matrix, b) += stiffness;
}

static void assemble(const ost_diffusion_step *step, double *masses)
{
    const ost_symmetric *laplacian = step->laplacian, *matrix = &step->matrix;
    for (int32_t c = 0; c < matrix->size; c++) {
        for (int32_t e = laplacian->starts[c] + 1; e < laplacian->starts[c + 1]; e++) {
            int32_t row = laplacian->rows[e];
            add_spring(matrix, e - laplacian->starts[c] + matrix->starts[c], c, row,
                       -laplacian->values[e] * step->radii[c] * step->radii[row] *
                           density(step, c));
        }
    }
    for (int32_t t = 0; t < step->ties->count; t++) {
        const ost_tie *tie = &step->ties->items[t];
        if (step->entries[t] < 0)
            continue;
        /* Where a fine mesh touches along a line, each node holds a strip as wide as the radius. */
        double area = step->areas[tie->node];
        area = ost_max(area, step->radii[tie->node] * sqrt(area));
        const ost_vec3 *points = step->surface->points;
        double nearness = COINCIDENT / (ost_distance(points[tie->node], points[tie->corners[0]]) +
                                        COINCIDENT / 10);
        area *= ost_min(density(step, tie->node), density(step, tie->corners[0]));
        add_spring(matrix, step->entries[t], tie->node, tie->corners[0],
                   TIE_STIFFNESS * (1 + nearness * nearness) * area * tie->strength *
                       corner_closeness(step->surface, tie));
    }
    for (int32_t n = 0; n < matrix->size; n++) {
        double stiffness = *ost_diagonal(matrix, n),
               area = ost_max(step->areas[n], 1e-24) * density(step, n);
        masses[n] = is_pinned(step, n) ? PINNED_MASS * (area + stiffness)
                                       : ost_max(area, LEAST_MASS * stiffness);
        *ost_diagonal(matrix, n) += masses[n];
    }
}

/* Returns the fraction of its right-hand side that a node takes from the triangle that it touches,
 * in place of the part of its spring that has faded. The finer of the two surfaces takes more. */
static double borrowed_share(const ost_diffusion_step *step, const ost_tie *tie)
{
    if (is_pinned(step, tie->node))
        return 0;
    double own = step->areas[tie->node], other = step->areas[tie->corners[0]];
    double yielding = is_pinned(step, tie->corners[0]) ? 1 : other / ost_max(own + other, 1e-300);
    return tie->strength * yielding *
           ost_max(closeness(tie, tie->gap) - corner_closeness(step->surface, tie), 0);
}

/* Lists the right-hand sides M p. Each row is scaled to sum to its node's mass. */
static ost_status list_sources(const ost_diffusion_step *step, const ost_node_weights *weights,
                               double *masses, ost_entries *sources, ost_memory *memory)
{
    const ost_tie *first = step->ties->items;
    int64_t most = ost_count_influences(weights) + (step->field ? weights->node_count : 0);
    for (int32_t t = 0; t < step->ties->count; t++) {
        for (int k = 0; k < 3; k++)
            most += weights->counts[first[t].corners[k]];
    }
    OST_TRY(ost_reserve_entries(sources, most, memory));
    for (int32_t n = 0; step->field && n < weights->node_count; n++)
        ost_append_entry(sources, n, weights->joint_count, masses[n] * step->field[n]);
    for (int32_t t = 0; t < step->ties->count; t++) {
        const ost_tie *tie = first + t;
        double borrowed = masses[tie->node] * borrowed_share(step, tie);
        for (int k = 0; k < 3 && borrowed > 0; k++)
            ost_append_row(sources, tie->node, ost_row_of(weights, tie->corners[k]),
                           borrowed * tie->barycentric[k]);
        masses[tie->node] -= borrowed;
    }
    for (int32_t n = 0; n < weights->node_count; n++) {
        ost_row row = ost_row_of(weights, n);
        ost_append_row(sources, n, row, masses[n] / ost_max(ost_row_sum(row), 1e-30));
    }
    return OST_OK;
}

/* Moves the smoothed `field` out of the solution,
 * where it is the column after the joints' columns. */
static void extract_field(const ost_diffusion_step *step, int32_t column, ost_entries *solution)
{
    int32_t count = solution->count;
    memset(step->field, 0, (size_t)step->matrix.size * sizeof *step->field);
    solution->count = 0;
    for (int32_t e = 0; e < count; e++) {
        if (solution->columns[e] == column)
            step->field[solution->rows[e]] = (float)solution->values[e];
        else
            ost_append_entry(solution, solution->rows[e], solution->columns[e],
                             solution->values[e]);
    }
}

ost_status ost_run_diffusion_step(const ost_diffusion_step *step, ost_node_weights *weights,
                                  ost_progress *progress, ost_memory *plan_memory,
                                  ost_memory *memory, ost_error *error)
{
    double *masses = OST_KEEP(plan_memory, double, weights->node_count);
    if (plan_memory->failed)
        return OST_NO_MEMORY;
    assemble(step, masses);
    ost_panels factor;
    ost_entries sources, solution;
    ost_memory_mark start = ost_mark_memory(plan_memory);
    OST_TRY(ost_factor_subdomains(step->plan, &step->matrix, &factor, plan_memory, error));
    ost_rewind_memory(plan_memory, start);
    OST_TRY(list_sources(step, weights, masses, &sources, plan_memory));
    OST_TRY(ost_solve_local(&factor, &sources, weights->joint_count + 1, FLOOR, &solution, progress,
                            plan_memory));
    ost_rewind_memory(plan_memory, start);
    if (step->field)
        extract_field(step, weights->joint_count, &solution);
    return ost_gather_influences(&solution, weights->node_count, weights->joint_count, weights,
                                 memory);
}
