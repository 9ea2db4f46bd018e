#include "weights/transfer/layers.h"

#include "geom/laplacian.h"
#include "weights/diffusion_step.h"

static const float RADIUS = 0.006F; /* The radius of the diffusion step: 8 mm on a human. */
/* A tie's strength fades out between these L1 distances of the rows at its two ends. */
static const double ALIKE = 1, UNLIKE = 1.8;
/* A tie's strength also fades out between these cosines of the source's normals under its two ends,
 * since the inner sides of two legs, or of two fingers, face each other. */
static const double SAME_SIDE = 0, OPPOSITE_SIDES = -0.5;

static double strength_of(const ost_layers *layers, const ost_tie *tie,
                          const ost_node_weights *rows)
{
    ost_row own = ost_row_of(rows, tie->node);
    double shared = 0, cosine = 0;
    for (int32_t i = 0; i < own.count; i++) {
        double other = 0;
        for (int k = 0; k < 3; k++)
            other += tie->barycentric[k] *
                     ost_weight_in(ost_row_of(rows, tie->corners[k]), own.items[i].joint);
        shared += ost_min(own.items[i].value, other);
    }
    for (int k = 0; k < 3; k++)
        cosine += tie->barycentric[k] * ost_dot(layers->source_normals[tie->node],
                                                layers->source_normals[tie->corners[k]]);
    return ost_clamp((UNLIKE - 2 * (1 - shared)) / (UNLIKE - ALIKE), 0, 1) *
           ost_clamp((cosine - OPPOSITE_SIDES) / (SAME_SIDE - OPPOSITE_SIDES), 0, 1);
}

/* Sets the ties' strengths, and drops each tie that has no strength or is pinned at both ends. */
static void choose_ties(const ost_layers *layers, const ost_node_weights *rows, ost_ties *ties)
{
    int32_t kept = 0;
    for (int32_t t = 0; t < ties->count; t++) {
        ost_tie tie = ties->items[t];
        tie.strength = (float)strength_of(layers, &tie, rows);
        if (tie.strength > 0 && !(layers->pinned[tie.node] && layers->pinned[tie.corners[0]]))
            ties->items[kept++] = tie;
    }
    ties->count = kept;
}

/* Copies the smoothed rows to the nodes that are not pinned, on the shells that have a tie. */
static ost_status keep_smoothed(const ost_layers *layers, const ost_ties *ties,
                                ost_node_weights *smoothed, ost_node_weights *rows,
                                ost_memory *scratch, ost_memory *memory)
{
    const ost_surface *surface = layers->surface;
    bool *tied = OST_TEMP(scratch, bool, surface->shell_count);
    int32_t *nodes = OST_TEMP(scratch, int32_t, surface->node_count);
    if (scratch->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < ties->count; t++)
        tied[surface->shell[ties->items[t].node]] =
            tied[surface->shell[ties->items[t].corners[0]]] = true;
    smoothed->node_count = 0;
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (!tied[surface->shell[n]] || layers->pinned[n])
            continue;
        smoothed->starts[smoothed->node_count] = smoothed->starts[n];
        smoothed->counts[smoothed->node_count] = smoothed->counts[n];
        nodes[smoothed->node_count++] = n;
    }
    return ost_replace_rows(rows, nodes, smoothed, memory);
}

static ost_status tie_layers(const ost_layers *layers, ost_node_weights *rows, bool *changed,
                             ost_progress *progress, ost_memory *scratch, ost_memory *memory,
                             ost_error *error)
{
    const ost_surface *surface = layers->surface;
    ost_ties ties;
    OST_TRY(ost_find_ties(surface, layers->bvh, layers->normals, &ties, progress, scratch));
    choose_ties(layers, rows, &ties);
    *changed = ties.count > 0;
    if (!*changed)
        return OST_OK;

    double *areas = OST_KEEP(scratch, double, surface->node_count);
    float *radii = OST_KEEP(scratch, float, surface->node_count);
    ost_symmetric laplacian;
    OST_TRY(scratch->failed ? OST_NO_MEMORY : ost_laplacian_pattern(surface, &laplacian, scratch));
    OST_TRY(ost_laplacian_values(surface, &laplacian, areas, scratch));
    for (int32_t n = 0; n < surface->node_count; n++)
        radii[n] = RADIUS;
    ost_diffusion_step step = {.surface = surface,
                               .laplacian = &laplacian,
                               .areas = areas,
                               .ties = &ties,
                               .radii = radii,
                               .pinned = layers->pinned};
    ost_node_weights smoothed = *rows;
    OST_TRY(ost_plan_diffusion_step(&step, scratch, error));
    OST_TRY(ost_run_diffusion_step(&step, &smoothed, progress, scratch, scratch, error));
    return keep_smoothed(layers, &ties, &smoothed, rows, scratch, memory);
}

ost_status ost_tie_layers(const ost_layers *layers, ost_node_weights *rows, bool *changed,
                          ost_progress *progress, ost_memory *memory, ost_error *error)
{
    ost_memory scratch = {0};
    ost_status status = tie_layers(layers, rows, changed, progress, &scratch, memory, error);
    ost_memory_release(&scratch);
    return status;
}
