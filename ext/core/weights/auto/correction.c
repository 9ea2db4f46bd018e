#include "weights/auto/correction.h"

#include <stdlib.h>

#include "base/pool.h"

/* A bone with less than this of a sample is left out of its whole cell. */
static const float NEGLIGIBLE = 2e-3F;

/* The linear model of a cell is trusted for terms up to this far from its sample's. */
static const double FARTHEST_OFFSET = 1.5;

/* Where the surface is likely to be on one bone, logits are scaled up by as much as this. */
static const float SHARPENING = 1.5F;

/* Two rows within this L1 distance agree. */
static const double AGREEMENT = 0.06;

/* A tie that holds wrongly costs less than a gap, so it holds in full from this probability on, and
 * a rim's logit is raised. */
static const double LEAST_BELIEF = 0.15, FULL_BELIEF = 0.7, RIM_BONUS = 1.5;

enum { MOST_GENERATIONS = 3 };

/* Strain falls by 1 over this length of the surface. */
static const double STRAIN_FADE = 0.06;

typedef struct {
    const ost_proposal *proposal;
    ost_graph graph;
    ost_tensor outputs; /* By pair. */
    ost_tensor origins; /* By pair: the local terms of its sample, and then its logit. */
    ost_tensor means;   /* By sample: the outputs of its pairs, averaged by weight. */
    float *sharpness;   /* By sample. */
    int32_t *counts;    /* By sample: how many of its bones are not negligible. */
    ost_correction *correction;
} correction_work;

static float sigmoid(double logit)
{
    return 1 / (1 + expf((float)-ost_clamp(logit, -20, 20)));
}

void ost_local_offsets(const ost_proposal *proposal, const ost_graph *graph, int32_t node,
                       int32_t pair, const float *origin, float offsets[OST_LOCAL_TERMS])
{
    ost_local_terms(proposal, &graph->summaries, node, graph->bones[pair], offsets);
    for (int k = 0; k < OST_LOCAL_TERMS; k++)
        offsets[k] = (float)ost_clamp(offsets[k] - origin[k], -FARTHEST_OFFSET, FARTHEST_OFFSET);
}

/* An unsure model hedges, so weights are sharpened as far as the surface is likely to be stiff. A
 * blend on which the model and the proposal agree, as around an elbow, is no hedge. */
static float sharpness_of(const correction_work *job, int64_t sample, float stiff)
{
    const ost_graph *graph = &job->graph;
    ost_row proposed = ost_row_of(&job->proposal->weights, graph->sample.nodes[sample]);
    double change = 0;
    for (int32_t p = graph->first_pair[sample]; p < graph->first_pair[sample + 1]; p++)
        change += fabs(ost_tensor_row(job->outputs, p)[OST_OUTPUT_WEIGHT] -
                       ost_weight_in(proposed, job->proposal->bones->joint[graph->bones[p]]));
    double doubt = ost_max((change - AGREEMENT) / AGREEMENT, 2.5 * (stiff - 0.5));
    return (float)(stiff * ost_clamp(doubt, 0, 1));
}

static void prepare_cells(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const correction_work *job = context;
    const ost_graph *graph = &job->graph;
    for (int64_t s = begin; s < end; s++) {
        float *mean = ost_tensor_row(job->means, s);
        for (int32_t p = graph->first_pair[s]; p < graph->first_pair[s + 1]; p++) {
            const float *output = ost_tensor_row(job->outputs, p);
            if (!(output[OST_OUTPUT_WEIGHT] >= NEGLIGIBLE))
                continue;
            for (int c = 0; c < OST_OUTPUT_WIDTH; c++)
                mean[c] += output[OST_OUTPUT_WEIGHT] * output[c];
            float *origin = ost_tensor_row(job->origins, p);
            ost_local_terms(job->proposal, &graph->summaries, graph->sample.nodes[s],
                            graph->bones[p], origin);
            origin[OST_LOCAL_TERMS] = logf(output[OST_OUTPUT_WEIGHT]);
            job->counts[s]++;
        }
        mean[OST_OUTPUT_STIFF] = sigmoid(mean[OST_OUTPUT_STIFF]);
        mean[OST_OUTPUT_RIGID] = sigmoid(mean[OST_OUTPUT_RIGID]);
        job->sharpness[s] = sharpness_of(job, s, mean[OST_OUTPUT_STIFF]);
    }
}

static void decode_node(const correction_work *job, int32_t node)
{
    const ost_graph *graph = &job->graph;
    int32_t s = graph->sample.cells[node], count = 0;
    ost_influence *row = ost_row_of(&job->correction->weights, node).items;
    const float *mean = ost_tensor_row(job->means, s);
    float logits[OST_MOST_CANDIDATES];
    bool varies = job->counts[s] > 1 && node != graph->sample.nodes[s];
    for (int32_t p = graph->first_pair[s]; p < graph->first_pair[s + 1]; p++) {
        const float *output = ost_tensor_row(job->outputs, p);
        if (!(output[OST_OUTPUT_WEIGHT] >= NEGLIGIBLE))
            continue;
        const float *origin = ost_tensor_row(job->origins, p);
        float offsets[OST_LOCAL_TERMS] = {0};
        if (varies)
            ost_local_offsets(job->proposal, graph, node, p, origin, offsets);
        logits[count] = origin[OST_LOCAL_TERMS];
        for (int k = 0; k < OST_LOCAL_TERMS; k++)
            logits[count] += output[OST_OUTPUT_SLOPES + k] * offsets[k];
        logits[count] *= 1 + SHARPENING * job->sharpness[s];
        row[count++].joint = job->proposal->bones->joint[graph->bones[p]];
    }
    ost_softmax(logits, count, 1);
    for (int32_t i = 0; i < count; i++)
        row[i].value = logits[i];
    job->correction->weights.counts[node] = count;
    job->correction->stiff[node] = mean[OST_OUTPUT_STIFF];
    job->correction->sharpness[node] = job->sharpness[s];
    job->correction->rigid[node] = mean[OST_OUTPUT_RIGID];
}

static void decode_nodes(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    for (int64_t n = begin; n < end; n++)
        decode_node(context, (int32_t)n);
}

/* The chance that a bone drawn from each row gives two that are near in one line of descent. It is
 * 0 for two fingers, two legs, or a hand on a hip. A `loose` part goes around no bone, and may
 * belong with any. Either way a jaw is kept apart from the head, so that lips and teeth part. */
static double lineal_share(const correction_work *job, ost_row first, ost_row second, bool loose)
{
    const int32_t *bones = job->proposal->bones->of_joint;
    const ost_bone_summary *summaries = job->graph.summaries.bones;
    double share = 0;
    for (int32_t i = 0; i < first.count; i++) {
        for (int32_t k = 0; k < second.count; k++) {
            int32_t a = bones[first.items[i].joint], b = bones[second.items[k].joint];
            bool lineal = (a < b ? b : a) < summaries[a < b ? a : b].subtree_end &&
                          abs(summaries[a].depth - summaries[b].depth) <= MOST_GENERATIONS;
            if ((loose || lineal) && summaries[a].on_jaw == summaries[b].on_jaw)
                share += (double)first.items[i].value * second.items[k].value;
        }
    }
    return share;
}

static void set_hold(const correction_work *job, ost_tie *tie)
{
    const ost_proposal *proposal = job->proposal;
    const ost_node_weights *weights = &job->correction->weights;
    ost_row own = ost_row_of(weights, tie->node), other = ost_row_of(weights, tie->corners[0]);
    double distance = 2;
    for (int32_t i = 0; i < own.count; i++)
        distance -= 2 * ost_min(own.items[i].value, ost_weight_in(other, own.items[i].joint));
    const float *a = ost_tensor_row(job->means, job->graph.sample.cells[tie->node]);
    const float *b = ost_tensor_row(job->means, job->graph.sample.cells[tie->corners[0]]);
    double belief = sigmoid(tie->rim * RIM_BONUS + a[OST_OUTPUT_HOLD] + b[OST_OUTPUT_HOLD] +
                            distance * (a[OST_OUTPUT_HOLD_SLOPE] + b[OST_OUTPUT_HOLD_SLOPE]));
    double hold = ost_clamp((belief - LEAST_BELIEF) / (FULL_BELIEF - LEAST_BELIEF), 0, 1);

    int32_t first = proposal->surface->shell[tie->node];
    int32_t second = proposal->surface->shell[tie->corners[0]];
    bool loose = first != second && !(proposal->wraps[first] && proposal->wraps[second]);
    double related = ost_clamp(4 * lineal_share(job, own, other, loose) - 0.4, 0, 1);
    tie->hold = (float)(hold * hold * related);
    /* A shell that follows another has agreed with it from the start. */
    if (tie->rim && proposal->kinds[first] == OST_KIND_SKIN &&
        proposal->kinds[second] == OST_KIND_SKIN)
        job->correction->strain[tie->node] = (float)(tie->hold * distance);
}

static void set_holds(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const correction_work *job = context;
    for (int64_t t = begin; t < end; t++)
        set_hold(job, &job->proposal->ties.items[t]);
}

/* From the strain of each node's own tie to the greatest nearby, which fades from cell to cell. */
static ost_status spread_strain(const correction_work *job, ost_memory *memory)
{
    const ost_sample *sample = &job->graph.sample;
    const ost_pooling *links = &sample->adjacent;
    const ost_vec3 *points = job->proposal->surface->points;
    float *strain = job->correction->strain, *cells = OST_TEMP(memory, float, sample->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < job->proposal->ties.count; t++) {
        const ost_tie *tie = &job->proposal->ties.items[t];
        float *own = &cells[sample->cells[tie->node]],
              *other = &cells[sample->cells[tie->corners[0]]];
        *own = fmaxf(*own, strain[tie->node]), *other = fmaxf(*other, strain[tie->node]);
    }
    for (int sweep = 0; sweep < 3; sweep++) {
        for (int32_t s = 0; s < sample->count; s++) {
            for (int32_t e = links->begins[s]; cells[s] > 0.05F && e < links->ends[s]; e++) {
                int32_t to = links->columns[e];
                double way = ost_distance(points[sample->nodes[s]], points[sample->nodes[to]]);
                cells[to] = fmaxf(cells[to], (float)(cells[s] - way / STRAIN_FADE));
            }
        }
    }
    for (int32_t n = 0; n < job->proposal->surface->node_count; n++)
        strain[n] = cells[sample->cells[n]];
    return OST_OK;
}

static ost_status correct(correction_work *job, const ost_parameters *model, ost_progress *progress,
                          ost_memory *scratch, ost_memory *memory)
{
    const ost_sample *sample = &job->graph.sample;
    ost_node_weights *weights = &job->correction->weights;
    OST_TRY(ost_build_graph(job->proposal, &job->graph, scratch));
    OST_TRY(ost_progress_update(progress, 0));
    OST_TRY(ost_run_network(model, &job->graph, &job->outputs, scratch));
    job->origins = ost_new_tensor(job->graph.pair_count, OST_LOCAL_TERMS + 1, scratch);
    job->means = ost_new_tensor(sample->count, OST_OUTPUT_WIDTH, scratch);
    job->sharpness = OST_TEMP(scratch, float, sample->count);
    job->counts = OST_TEMP(scratch, int32_t, sample->count);
    if (scratch->failed)
        return OST_NO_MEMORY;
    ost_loop_run(
        &(ost_loop){.body = prepare_cells, .context = job, .count = sample->count, .grain = 128});
    for (int32_t n = 0; n < weights->node_count; n++)
        weights->counts[n] = job->counts[sample->cells[n]];
    OST_TRY(ost_reserve_rows(weights, memory));
    ost_loop loop = {
        .body = decode_nodes, .context = job, .count = weights->node_count, .grain = 256};
    OST_TRY(ost_loop_run_with_progress(&loop, progress));
    ost_loop_run(&(ost_loop){
        .body = set_holds, .context = job, .count = job->proposal->ties.count, .grain = 1024});
    return job->proposal->ties.count > 0 ? spread_strain(job, scratch) : OST_OK;
}

ost_status ost_correct_proposal(const ost_proposal *proposal, const ost_parameters *model,
                                ost_correction *correction, ost_progress *progress,
                                ost_memory *memory)
{
    int32_t count = proposal->surface->node_count;
    *correction = (ost_correction){
        .weights = {count, proposal->bones->joint_count, OST_KEEP(memory, int32_t, count),
                    OST_KEEP(memory, int32_t, count), NULL},
        .strain = OST_KEEP(memory, float, count),
        .stiff = OST_KEEP(memory, float, count),
        .sharpness = OST_KEEP(memory, float, count),
        .rigid = OST_KEEP(memory, float, count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_memory scratch = {0};
    correction_work job = {.proposal = proposal, .correction = correction};
    ost_status status = correct(&job, model, progress, &scratch, memory);
    ost_memory_release(&scratch);
    return status;
}
