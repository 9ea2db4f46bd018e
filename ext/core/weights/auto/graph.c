#include "weights/auto/graph.h"

#include "base/pool.h"
#include "weights/auto/features.h"

/* This is added to a proposed weight before its logarithm is taken, so that a bone with no weight
 * may still win. */
static const double PRIOR_FLOOR = 0.03;

static int32_t pair_with(const ost_graph *graph, int32_t sample, int32_t bone)
{
    for (int32_t p = graph->first_pair[sample]; p < graph->first_pair[sample + 1]; p++) {
        if (graph->bones[p] == bone)
            return p;
    }
    return -1;
}

static ost_status list_pairs(const ost_proposal *proposal, ost_graph *graph, ost_memory *memory)
{
    int32_t count = graph->sample.count, *first = OST_KEEP(memory, int32_t, count + 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < count; s++)
        first[s + 1] = first[s] + graph->candidates[s].count;
    graph->first_pair = first, graph->pair_count = first[count];
    graph->bones = OST_KEEP(memory, int32_t, graph->pair_count);
    graph->parents = OST_KEEP(memory, int32_t, graph->pair_count);
    graph->groups = OST_KEEP(memory, int32_t, graph->pair_count);
    graph->priors = OST_KEEP(memory, float, graph->pair_count);
    float *areas = OST_TEMP(memory, float, graph->pair_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < count; s++) {
        ost_row row = ost_row_of(&proposal->weights, graph->sample.nodes[s]);
        for (int32_t p = first[s]; p < first[s + 1]; p++) {
            int32_t bone = graph->bones[p] = graph->candidates[s].items[p - first[s]].bone;
            float weight = (float)(ost_weight_in(row, proposal->bones->joint[bone]) + PRIOR_FLOOR);
            graph->priors[p] = logf(weight);
            areas[p] = weight * graph->sample.areas[s];
        }
    }
    OST_TRY(ost_pool_by_key(graph->bones, areas, graph->pair_count, graph->bone_count,
                            &graph->bone_pairs, memory));
    ost_normalize_pooling(&graph->bone_pairs);
    return OST_OK;
}

static ost_status group_pairs(ost_graph *graph, ost_memory *memory)
{
    const ost_pooling *shells = &graph->summaries.shell_samples;
    /* `latest` is by bone: its latest group, plus one. */
    int32_t *latest = OST_TEMP(memory, int32_t, graph->bone_count), count = 0;
    float *fractions = OST_TEMP(memory, float, graph->pair_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t shell = 0; shell < shells->row_count; shell++) {
        int32_t before = count;
        for (int32_t e = shells->begins[shell]; e < shells->ends[shell]; e++) {
            const int32_t *first = graph->first_pair + shells->columns[e];
            for (int32_t p = first[0]; p < first[1]; p++) {
                if (latest[graph->bones[p]] <= before)
                    latest[graph->bones[p]] = ++count;
                graph->groups[p] = latest[graph->bones[p]] - 1;
                fractions[p] = shells->weights[e];
            }
        }
    }
    return ost_pool_by_key(graph->groups, fractions, graph->pair_count, count, &graph->group_pairs,
                           memory);
}

static ost_status link_bones(const ost_bones *bones, ost_graph *graph, ost_memory *memory)
{
    OST_TRY(ost_pool_by_key(bones->parent, NULL, bones->count, bones->count, &graph->bone_children,
                            memory));
    ost_normalize_pooling(&graph->bone_children);
    OST_TRY(ost_reserve_pooling(bones->count, bones->count, &graph->bone_parents, memory));
    for (int32_t b = 0; b < bones->count; b++) {
        graph->bone_parents.begins[b] = graph->bone_parents.ends[b] = b;
        if (bones->parent[b] >= 0)
            ost_link(&graph->bone_parents, b, bones->parent[b], 1);
    }
    return OST_OK;
}

/* Allocates a pooling over pairs, in which each pair has room for all the links of its cell. */
static ost_status reserve_links(const ost_graph *graph, const ost_pooling *cells,
                                ost_pooling *pairs, ost_memory *memory)
{
    int64_t total = 0;
    for (int32_t s = 0; s < cells->row_count; s++)
        total += (int64_t)graph->candidates[s].count * (cells->ends[s] - cells->begins[s]);
    OST_TRY(ost_reserve_pooling(graph->pair_count, total, pairs, memory));
    for (int32_t s = 0, next = 0; s < cells->row_count; s++) {
        for (int32_t p = graph->first_pair[s]; p < graph->first_pair[s + 1]; p++) {
            pairs->begins[p] = pairs->ends[p] = next;
            next += cells->ends[s] - cells->begins[s];
        }
    }
    return OST_OK;
}

/* Links the pairs of sample `s` to those with the same bone in linked cells. `own` is by bone: the
 * pair that `s` has with it, plus one. */
static void link_pairs(const ost_graph *graph, int32_t s, const int32_t *own,
                       const ost_pooling *cells, const ost_pooling *pairs)
{
    for (int32_t e = cells->begins[s]; e < cells->ends[s]; e++) {
        const int32_t *first = graph->first_pair + cells->columns[e];
        for (int32_t other = first[0]; other < first[1]; other++) {
            if (own[graph->bones[other]])
                ost_link(pairs, own[graph->bones[other]] - 1, other, cells->weights[e]);
        }
    }
}

typedef struct {
    const ost_proposal *proposal;
    const ost_graph *graph;
    /* By worker, then by bone: the current sample's pair plus one; zero between samples. */
    int32_t *workspace;
    const bool *rim;
} graph_work;

static void describe_samples(void *context, int64_t begin, int64_t end, int worker)
{
    const graph_work *job = context;
    const ost_graph *graph = job->graph;
    int32_t *own = job->workspace + (int64_t)worker * (graph->bone_count + 16);
    for (int32_t s = (int32_t)begin; s < end; s++) {
        for (int32_t p = graph->first_pair[s]; p < graph->first_pair[s + 1]; p++) {
            own[graph->bones[p]] = p + 1;
            graph->parents[p] = pair_with(graph, s, job->proposal->bones->parent[graph->bones[p]]);
        }
        link_pairs(graph, s, own, &graph->sample.adjacent, &graph->adjacent);
        link_pairs(graph, s, own, &graph->sample.touching, &graph->touching);
        for (int32_t p = graph->first_pair[s]; p < graph->first_pair[s + 1]; p++)
            own[graph->bones[p]] = 0;
        ost_describe_sample(job->proposal, graph, s, job->rim[graph->sample.nodes[s]]);
    }
}

static ost_status describe(const ost_proposal *proposal, ost_graph *graph, ost_memory *memory)
{
    bool *rim = OST_TEMP(memory, bool, proposal->surface->node_count);
    graph_work job = {proposal, graph, NULL, rim};
    ost_loop loop = {
        .body = describe_samples, .context = &job, .count = graph->sample.count, .grain = 32};
    loop.worker_limit = ost_thread_count();
    job.workspace = OST_TEMP(memory, int32_t, (int64_t)loop.worker_limit *(graph->bone_count + 16));
    graph->pair_features = ost_new_tensor(graph->pair_count, OST_PAIR_FEATURES, memory);
    graph->sample_features = ost_new_tensor(graph->sample.count, OST_SAMPLE_FEATURES, memory);
    graph->bone_features = ost_new_tensor(graph->bone_count, OST_BONE_FEATURES, memory);
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_mark_rims(&proposal->surface->edges, rim);
    for (int32_t b = 0; b < graph->bone_count; b++)
        ost_describe_bone(proposal, graph, b);
    ost_loop_run(&loop);
    return OST_OK;
}

ost_status ost_build_graph(const ost_proposal *proposal, ost_graph *graph, ost_memory *memory)
{
    *graph = (ost_graph){.bone_count = proposal->bones->count};
    OST_TRY(ost_sample_surface(proposal, &graph->sample, memory));
    OST_TRY(ost_summarize(proposal, &graph->sample, &graph->summaries, memory));
    OST_TRY(ost_find_candidates(proposal, &graph->sample, &graph->summaries, &graph->candidates,
                                memory));
    OST_TRY(list_pairs(proposal, graph, memory));
    OST_TRY(group_pairs(graph, memory));
    OST_TRY(link_bones(proposal->bones, graph, memory));
    OST_TRY(reserve_links(graph, &graph->sample.adjacent, &graph->adjacent, memory));
    OST_TRY(reserve_links(graph, &graph->sample.touching, &graph->touching, memory));
    return describe(proposal, graph, memory);
}
