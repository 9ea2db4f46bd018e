#include "weights/auto/correction.h"

#include <stdlib.h>

#include "base/pool.h"

/* A bone with less weight than this at a sample is left out of the sample's whole cell. */
static const float NEGLIGIBLE = 2e-3F;

/* A cell's linear model is trusted for local terms up to this far from those of its sample. */
static const double FARTHEST_OFFSET = 1.5;

/* Where the surface is likely to be on one bone, logits are scaled up by as much as this. */
static const float SHARPENING = 1.5F;

/* Two rows of weights within this L1 distance count as agreeing. */
static const double AGREEMENT = 0.06;

/* A tie's strength rises from 0 to 1 between these two probabilities, and RIM_BONUS is added to the
 * logit of a rim's tie. They lean towards tying, since a wrong tie costs less than a gap. */
static const double NO_TIE_PROBABILITY = 0.15, FULL_TIE_PROBABILITY = 0.7, RIM_BONUS = 1.5;

enum { MOST_GENERATIONS = 3 };

/* A tie's mismatch falls by 1 over this distance along the surface. */
static const double MISMATCH_FADE = 0.06;

typedef struct {
    const ost_proposal *proposal;
    ost_graph graph;
    ost_tensor outputs; /* By pair: the network's outputs. */
    ost_tensor origins; /* By pair: the local terms of its sample, and then its logit. */
    ost_tensor means;   /* By sample: the outputs of its pairs, averaged by weight. */
    float *sharpness;   /* By sample: how much its weights are to be sharpened, from 0 to 1. */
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

/* Returns how much to sharpen a sample's weights. An unsure model blends bones, so weights are
 * sharpened as far as the surface is likely to be on one bone. A blend on which the model and the
 * proposal agree, as around an elbow, is meant, and stays. */
static float sharpness_of(const correction_work *job, int64_t sample, float stiff)
{
    const ost_graph *graph = &job->graph;
    ost_row proposed = ost_row_of(&job->proposal->weights, graph->sample.nodes[sample]);
    double change = 0;
    for (int32_t p = graph->first_pair[sample]; p < graph->first_pair[sample + 1]; p++)
        change += fabs(ost_tensor_row(job->outputs, p)[OST_OUTPUT_WEIGHT] -
                       ost_weight_in(proposed, job->proposal->bones->joint[graph->bones[p]]));
    double uncertainty = ost_max((change - AGREEMENT) / AGREEMENT, 2.5 * (stiff - 0.5));
    return (float)(stiff * ost_clamp(uncertainty, 0, 1));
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

/* Returns the probability that a bone drawn from each row gives an ancestor and a near descendant.
 * It is 0 for two fingers, two legs, or a hand on a hip. A `loose` part wraps no bone, so any two
 * bones count for it. A jaw and the head never count, so that lips and teeth can part. */
static double lineage_probability(const correction_work *job, ost_row first, ost_row second,
                                  bool loose)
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

static void set_tie_strength(const correction_work *job, ost_tie *tie)
{
    const ost_proposal *proposal = job->proposal;
    const ost_node_weights *weights = &job->correction->weights;
    ost_row own = ost_row_of(weights, tie->node), other = ost_row_of(weights, tie->corners[0]);
    double distance = 2;
    for (int32_t i = 0; i < own.count; i++)
        distance -= 2 * ost_min(own.items[i].value, ost_weight_in(other, own.items[i].joint));
    const float *a = ost_tensor_row(job->means, job->graph.sample.cells[tie->node]);
    const float *b = ost_tensor_row(job->means, job->graph.sample.cells[tie->corners[0]]);
    double probability = sigmoid(tie->rim * RIM_BONUS + a[OST_OUTPUT_HOLD] + b[OST_OUTPUT_HOLD] +
                                 distance * (a[OST_OUTPUT_HOLD_SLOPE] + b[OST_OUTPUT_HOLD_SLOPE]));
    double strength = ost_clamp(
        (probability - NO_TIE_PROBABILITY) / (FULL_TIE_PROBABILITY - NO_TIE_PROBABILITY), 0, 1);

    int32_t first = proposal->surface->shell[tie->node];
    int32_t second = proposal->surface->shell[tie->corners[0]];
    bool loose = first != second && !(proposal->wraps[first] && proposal->wraps[second]);
    double related = ost_clamp(4 * lineage_probability(job, own, other, loose) - 0.4, 0, 1);
    tie->strength = (float)(strength * strength * related);
    /* Only two skin shells can mismatch: a shell that follows another already has
     * that one's weights. */
    if (tie->rim && ost_policy_of(proposal->kinds[first]).is_body &&
        ost_policy_of(proposal->kinds[second]).is_body)
        job->correction->mismatch[tie->node] = (float)(tie->strength * distance);
}

static void set_tie_strengths(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const correction_work *job = context;
    for (int64_t t = begin; t < end; t++)
        set_tie_strength(job, &job->proposal->ties.items[t]);
}

/* Replaces each node's mismatch by the greatest of the ties nearby, fading with distance from cell
 * to cell. */
static ost_status spread_mismatch(const correction_work *job, ost_memory *memory)
{
    const ost_sample *sample = &job->graph.sample;
    const ost_pooling *links = &sample->adjacent;
    const ost_vec3 *points = job->proposal->surface->points;
    float *mismatch = job->correction->mismatch, *cells = OST_TEMP(memory, float, sample->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < job->proposal->ties.count; t++) {
        const ost_tie *tie = &job->proposal->ties.items[t];
        float *own = &cells[sample->cells[tie->node]],
              *other = &cells[sample->cells[tie->corners[0]]];
        *own = fmaxf(*own, mismatch[tie->node]), *other = fmaxf(*other, mismatch[tie->node]);
    }
    for (int sweep = 0; sweep < 3; sweep++) {
        for (int32_t s = 0; s < sample->count; s++) {
            for (int32_t e = links->begins[s]; cells[s] > 0.05F && e < links->ends[s]; e++) {
                int32_t to = links->columns[e];
                double distance = ost_distance(points[sample->nodes[s]], points[sample->nodes[to]]);
                cells[to] = fmaxf(cells[to], (float)(cells[s] - distance / MISMATCH_FADE));
            }
        }
    }
    for (int32_t n = 0; n < job->proposal->surface->node_count; n++)
        mismatch[n] = cells[sample->cells[n]];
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
    ost_loop_run(&(ost_loop){.body = set_tie_strengths,
                             .context = job,
                             .count = job->proposal->ties.count,
                             .grain = 1024});
    return job->proposal->ties.count > 0 ? spread_mismatch(job, scratch) : OST_OK;
}

ost_status ost_correct_proposal(const ost_proposal *proposal, const ost_parameters *model,
                                ost_correction *correction, ost_progress *progress,
                                ost_memory *memory)
{
    int32_t count = proposal->surface->node_count;
    *correction = (ost_correction){
        .weights = {count, proposal->bones->joint_count, OST_KEEP(memory, int32_t, count),
                    OST_KEEP(memory, int32_t, count), NULL},
        .mismatch = OST_KEEP(memory, float, count),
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
