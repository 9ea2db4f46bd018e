#include "weights/auto/heat.h"

#include "base/pool.h"

/* Scales the heat of a node from which no bone is visible. Such a node takes its weights from its
 * neighbours, unless no bone is visible from its whole shell. */
static const double HIDDEN_HEAT = 1e-3;

static const double LEAST_DISTANCE = 1e-5;

/* A speck far from any bone has so little heat that rounding would make its matrix singular. Its
 * heat is raised to this fraction of its stiffness; its weights are uniform either way. */
static const double LEAST_HEAT = 1e-10;

/* The solve drops weights under FLOOR. Then a weight under FAINT times its node's heaviest is
 * dropped, and one under twice that is faded. */
static const double FLOOR = 1e-3;
static const double FAINT = 0.025;

typedef struct {
    double heat, stiffness;
} shell_total;

ost_status ost_add_heat(const ost_surface *surface, const double *areas,
                        const ost_ownership *owners, ost_symmetric *laplacian, ost_entries *sources,
                        ost_memory *memory)
{
    double *heat = OST_TEMP(memory, double, surface->node_count);
    shell_total *totals = OST_TEMP(memory, shell_total, surface->shell_count);
    int64_t count = 0;
    for (int32_t n = 0; n < surface->node_count; n++) {
        for (int i = 0; i < OST_MOST_OWNERS; i++)
            count += owners[n].fractions[i] > 0;
    }
    OST_TRY(ost_reserve_entries(sources, count, memory));

    for (int32_t n = 0; n < surface->node_count; n++) {
        double distance = ost_max(owners[n].distance, LEAST_DISTANCE);
        heat[n] = OST_HEAT_STRENGTH * areas[n] / (distance * distance) *
                  (owners[n].hidden ? HIDDEN_HEAT : 1);
        totals[surface->shell[n]].heat += heat[n];
        totals[surface->shell[n]].stiffness += *ost_diagonal(laplacian, n);
    }
    for (int32_t n = 0; n < surface->node_count; n++) {
        shell_total total = totals[surface->shell[n]];
        heat[n] *= ost_max(1, LEAST_HEAT * total.stiffness / total.heat);
        *ost_diagonal(laplacian, n) += heat[n];
        for (int i = 0; i < OST_MOST_OWNERS && owners[n].fractions[i] > 0; i++)
            ost_append_entry(sources, n, owners[n].bones[i], heat[n] * owners[n].fractions[i]);
    }
    return OST_OK;
}

typedef struct {
    const ost_bones *bones;
    const ost_ownership *owners;
    ost_node_weights *weights;
} trim_work;

static void trim_rows(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const trim_work *job = context;
    for (int64_t n = begin; n < end; n++) {
        /* A row is empty where over a thousand bones share a node evenly. */
        if (job->weights->counts[n] == 0)
            ost_give_wholly(job->weights, (int32_t)n, job->bones->joint[job->owners[n].bones[0]]);
        ost_row row = ost_row_of(job->weights, n);
        double heaviest = 0;
        for (int32_t i = 0; i < row.count; i++)
            heaviest = ost_max(heaviest, row.items[i].value);
        job->weights->counts[n] = ost_thin_row(row, FAINT * heaviest);
    }
}

void ost_trim_weights(const ost_bones *bones, const ost_ownership *owners,
                      ost_node_weights *weights)
{
    trim_work job = {bones, owners, weights};
    ost_loop_run(&(ost_loop){
        .body = trim_rows, .context = &job, .count = weights->node_count, .grain = 1024});
}

ost_status ost_diffuse_heat(const ost_panels *factor, const ost_entries *sources,
                            const ost_entries *known, const ost_bones *bones,
                            const ost_ownership *owners, ost_node_weights *weights,
                            ost_progress *progress, ost_memory *memory)
{
    ost_entries solution;
    OST_TRY(ost_solve_local(factor, sources, bones->count, FLOOR, &solution, progress, memory));
    if (known->count > 0) {
        ost_entries_part parts[2] = {{.found = solution}, {.found = *known}};
        OST_TRY(ost_join_parts(OST_OK, parts, 2, &solution, memory));
    }
    for (int32_t e = 0; e < solution.count; e++)
        solution.columns[e] = bones->joint[solution.columns[e]];
    OST_TRY(ost_gather_influences(&solution, factor->size, bones->joint_count, weights, memory));
    ost_trim_weights(bones, owners, weights);
    return OST_OK;
}
