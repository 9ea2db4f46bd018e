#include "weights/auto/network.h"

#include <string.h>

#include "base/pool.h"

/* A model's file holds the encoder's layers, and then the layers of each round
 * of message passing. */
enum { BONE_INPUT, BONE_FAMILY, SAMPLE_INPUT, PAIR_INPUT, FIRST_READOUT, ENCODER_LAYERS };
enum { BONE_CONTEXT, SAMPLE_CONTEXT, PAIR_HIDDEN, PAIR_UPDATE, READOUT, ROUND_LAYERS };

/* The messages that a pair receives in each round: its own readout, pooled readouts of pairs with
 * the same bone, and the readout of its parent bone's pair. */
enum { OWN, NEAR, FAR, TOUCHING, SHELL, PARENT, MESSAGE_COUNT };

enum { CHUNK = 24, CHUNK_PAIRS = CHUNK * OST_MOST_CANDIDATES };

typedef struct {
    ost_tensor pair_inputs, hidden, sample_inputs, sample_biases;
} chunk_workspace;

typedef struct {
    const ost_graph *graph;
    const ost_dense *layers; /* The layers of the encoder, or of the current round. */
    int32_t width;
    /* By pair: its state, its last and next readouts, and its neighbours' mean readout. */
    ost_tensor states, readouts, next_readouts, near;
    ost_tensor samples, shells, groups;
    ost_tensor families;         /* By bone: its own state, its parent's and its children's mean. */
    ost_tensor bone_biases;      /* By bone: the bias that its family adds to each of its pairs. */
    chunk_workspace *workspaces; /* By worker: the buffers for one chunk of samples. */
} network_work;

ost_status ost_check_network(const ost_parameters *parameters, ost_error *error)
{
    int32_t w = parameters->layers[0].outputs;
    const int32_t shapes[ENCODER_LAYERS + ROUND_LAYERS][2] = {
        {OST_BONE_FEATURES, w},
        {3 * w, w},
        {OST_SAMPLE_FEATURES, w},
        {OST_PAIR_FEATURES, w},
        {w, OST_OUTPUT_WIDTH},
        {3 * w, w},
        {2 * w, w},
        {w + MESSAGE_COUNT * OST_OUTPUT_WIDTH, w},
        {w, w},
        {w, OST_OUTPUT_WIDTH}};
    bool fits = parameters->count >= ENCODER_LAYERS &&
                (parameters->count - ENCODER_LAYERS) % ROUND_LAYERS == 0;
    for (int32_t i = 0; fits && i < parameters->count; i++) {
        const int32_t *shape =
            shapes[i < ENCODER_LAYERS ? i : ENCODER_LAYERS + (i - ENCODER_LAYERS) % ROUND_LAYERS];
        fits =
            parameters->layers[i].inputs == shape[0] && parameters->layers[i].outputs == shape[1];
    }
    return fits ? OST_OK
                : OST_REJECT(error, "the model's layers are not those that this Osteo runs");
}

static void copy_row(float *to, ost_tensor from, int64_t row)
{
    memcpy(to, ost_tensor_row(from, row), (size_t)from.width * sizeof *to);
}

/* Starts each pair's row of `out` at the sum of its sample's bias and its bone's. */
static void spread_biases(const network_work *job, int32_t begin, int32_t end,
                          ost_tensor sample_biases, ost_tensor out)
{
    const int32_t *first = job->graph->first_pair;
    for (int32_t s = begin; s < end; s++) {
        const float *restrict sample = ost_tensor_row(sample_biases, s - begin);
        for (int32_t p = first[s]; p < first[s + 1]; p++) {
            const float *restrict bone = ost_tensor_row(job->bone_biases, job->graph->bones[p]);
            float *restrict row = ost_tensor_row(out, p - first[begin]);
            for (int32_t c = 0; c < job->width; c++)
                row[c] = sample[c] + bone[c];
        }
    }
}

/* Reads the weights out of the pairs' states, and sets each sample's state to the mean of its
 * pairs' states, by those weights. */
static void read_out(const network_work *job, const ost_dense *layer, int32_t begin, int32_t end)
{
    const int32_t *first = job->graph->first_pair;
    ost_apply_dense(layer, ost_rows_from(job->states, first[begin]), first[end] - first[begin],
                    ost_rows_from(job->next_readouts, first[begin]), 0);
    for (int32_t s = begin; s < end; s++) {
        for (int32_t p = first[s]; p < first[s + 1]; p++)
            *ost_tensor_row(job->next_readouts, p) += job->graph->priors[p];
        ost_softmax(ost_tensor_row(job->next_readouts, first[s]), first[s + 1] - first[s],
                    OST_OUTPUT_WIDTH);
        float *restrict mean = ost_tensor_row(job->samples, s);
        memset(mean, 0, (size_t)job->width * sizeof *mean);
        for (int32_t p = first[s]; p < first[s + 1]; p++) {
            const float *restrict state = ost_tensor_row(job->states, p);
            float weight = *ost_tensor_row(job->next_readouts, p);
            for (int32_t c = 0; c < job->width; c++)
                mean[c] += weight * state[c];
        }
    }
}

static void encode_chunk(void *context, int64_t begin, int64_t end, int worker)
{
    const network_work *job = context;
    const ost_graph *graph = job->graph;
    ost_tensor biases = job->workspaces[worker].sample_biases;
    int32_t first = graph->first_pair[begin], count = graph->first_pair[end] - first;
    ost_tensor states = ost_rows_from(job->states, first);
    ost_apply_dense(&job->layers[SAMPLE_INPUT], ost_rows_from(graph->sample_features, begin),
                    (int32_t)(end - begin), biases, 0);
    spread_biases(job, (int32_t)begin, (int32_t)end, biases, states);
    ost_apply_dense(&job->layers[PAIR_INPUT], ost_rows_from(graph->pair_features, first), count,
                    states, OST_ACCUMULATE | OST_RECTIFY);
    read_out(job, &job->layers[FIRST_READOUT], (int32_t)begin, (int32_t)end);
}

static ost_tensor message(const network_work *job, ost_tensor inputs, int32_t which)
{
    return ost_columns(inputs, job->width + which * OST_OUTPUT_WIDTH, OST_OUTPUT_WIDTH);
}

static void gather_messages(const network_work *job, int32_t first, int32_t count,
                            ost_tensor inputs)
{
    const ost_graph *graph = job->graph;
    const size_t size = OST_OUTPUT_WIDTH * sizeof(float);
    const float nothing[OST_OUTPUT_WIDTH] = {0};
    ost_apply_pooling(&graph->adjacent, first, count, job->near, message(job, inputs, FAR));
    ost_apply_pooling(&graph->touching, first, count, job->readouts,
                      message(job, inputs, TOUCHING));
    for (int32_t i = 0, p = first; i < count; i++, p++) {
        copy_row(ost_tensor_row(inputs, i), job->states, p);
        memcpy(ost_tensor_row(message(job, inputs, OWN), i), ost_tensor_row(job->readouts, p),
               size);
        memcpy(ost_tensor_row(message(job, inputs, NEAR), i), ost_tensor_row(job->near, p), size);
        memcpy(ost_tensor_row(message(job, inputs, SHELL), i),
               ost_tensor_row(job->groups, graph->groups[p]), size);
        memcpy(ost_tensor_row(message(job, inputs, PARENT), i),
               graph->parents[p] < 0 ? nothing : ost_tensor_row(job->readouts, graph->parents[p]),
               size);
    }
}

static void update_chunk(void *context, int64_t begin, int64_t end, int worker)
{
    const network_work *job = context;
    const ost_graph *graph = job->graph;
    chunk_workspace workspace = job->workspaces[worker];
    for (int64_t s = begin; s < end; s++) {
        float *row = ost_tensor_row(workspace.sample_inputs, s - begin);
        copy_row(row, job->samples, s);
        copy_row(row + job->width, job->shells, graph->summaries.shell_of_sample[s]);
    }
    ost_apply_dense(&job->layers[SAMPLE_CONTEXT], workspace.sample_inputs, (int32_t)(end - begin),
                    workspace.sample_biases, 0);
    int32_t first = graph->first_pair[begin], count = graph->first_pair[end] - first;
    gather_messages(job, first, count, workspace.pair_inputs);
    spread_biases(job, (int32_t)begin, (int32_t)end, workspace.sample_biases, workspace.hidden);
    ost_apply_dense(&job->layers[PAIR_HIDDEN], workspace.pair_inputs, count, workspace.hidden,
                    OST_ACCUMULATE | OST_RECTIFY);
    ost_apply_dense(&job->layers[PAIR_UPDATE], workspace.hidden, count,
                    ost_rows_from(job->states, first), OST_ACCUMULATE);
    read_out(job, &job->layers[READOUT], (int32_t)begin, (int32_t)end);
}

/* Computes the bones' biases from their own states, which are in the first third of `families`. */
static void relate_bones(const network_work *job, const ost_dense *layer)
{
    const ost_graph *graph = job->graph;
    ost_tensor own = ost_columns(job->families, 0, job->width);
    ost_apply_pooling(&graph->bone_parents, 0, graph->bone_count, own,
                      ost_columns(job->families, job->width, job->width));
    ost_apply_pooling(&graph->bone_children, 0, graph->bone_count, own,
                      ost_columns(job->families, 2 * job->width, job->width));
    ost_apply_dense(layer, job->families, graph->bone_count, job->bone_biases, 0);
}

/* A loop body for two items: item 0 pools over bones, and item 1 over neighbours,
 * shells and groups. */
static void pool_context(void *context, int64_t begin, int64_t end, int worker)
{
    (void)end, (void)worker;
    const network_work *job = context;
    const ost_graph *graph = job->graph;
    if (begin == 0) {
        ost_apply_pooling(&graph->bone_pairs, 0, graph->bone_count, job->states,
                          ost_columns(job->families, 0, job->width));
        relate_bones(job, &job->layers[BONE_CONTEXT]);
        return;
    }
    ost_apply_pooling(&graph->adjacent, 0, graph->pair_count, job->readouts, job->near);
    ost_apply_pooling(&graph->group_pairs, 0, graph->group_pairs.row_count, job->readouts,
                      job->groups);
    ost_apply_pooling(&graph->summaries.shell_samples, 0, graph->summaries.shell_count,
                      job->samples, job->shells);
}

/* Allocates the job's tensors, which are kept, and its `workspaces`, which is a temporary. */
static ost_status reserve(network_work *job, int workers, ost_memory *memory)
{
    const ost_graph *graph = job->graph;
    int32_t width = job->width;
    job->states = ost_new_tensor(graph->pair_count, width, memory);
    job->readouts = ost_new_tensor(graph->pair_count, OST_OUTPUT_WIDTH, memory);
    job->next_readouts = ost_new_tensor(graph->pair_count, OST_OUTPUT_WIDTH, memory);
    job->near = ost_new_tensor(graph->pair_count, OST_OUTPUT_WIDTH, memory);
    job->samples = ost_new_tensor(graph->sample.count, width, memory);
    job->shells = ost_new_tensor(graph->summaries.shell_count, width, memory);
    job->groups = ost_new_tensor(graph->group_pairs.row_count, OST_OUTPUT_WIDTH, memory);
    job->families = ost_new_tensor(graph->bone_count, 3 * width, memory);
    job->bone_biases = ost_new_tensor(graph->bone_count, width, memory);
    job->workspaces = OST_TEMP(memory, chunk_workspace, workers);
    for (int w = 0; job->workspaces && w < workers; w++) {
        job->workspaces[w] = (chunk_workspace){
            ost_new_tensor(CHUNK_PAIRS, width + MESSAGE_COUNT * OST_OUTPUT_WIDTH, memory),
            ost_new_tensor(CHUNK_PAIRS, width, memory), ost_new_tensor(CHUNK, 2 * width, memory),
            ost_new_tensor(CHUNK, width, memory)};
    }
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

static void run_chunks(network_work *job, ost_loop loop)
{
    ost_loop_run(&loop);
    ost_tensor spare = job->readouts;
    job->readouts = job->next_readouts, job->next_readouts = spare;
}

ost_status ost_run_network(const ost_parameters *parameters, const ost_graph *graph,
                           ost_tensor *outputs, ost_memory *memory)
{
    network_work job = {
        .graph = graph, .layers = parameters->layers, .width = parameters->layers[0].outputs};
    ost_loop chunks = {.context = &job, .count = graph->sample.count, .grain = CHUNK};
    chunks.worker_limit = ost_thread_count() < 8 ? ost_thread_count() : 8;
    OST_TRY(reserve(&job, chunks.worker_limit, memory));

    ost_apply_dense(&job.layers[BONE_INPUT], graph->bone_features, graph->bone_count,
                    ost_columns(job.families, 0, job.width), OST_RECTIFY);
    relate_bones(&job, &job.layers[BONE_FAMILY]);
    chunks.body = encode_chunk;
    run_chunks(&job, chunks);
    chunks.body = update_chunk;
    for (int32_t first = ENCODER_LAYERS; first < parameters->count; first += ROUND_LAYERS) {
        job.layers = parameters->layers + first;
        ost_loop_run(&(ost_loop){.body = pool_context, .context = &job, .count = 2, .grain = 1});
        run_chunks(&job, chunks);
    }
    *outputs = job.readouts;
    return OST_OK;
}
