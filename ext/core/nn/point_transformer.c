#include "nn/point_transformer.h"

#include <math.h>
#include <string.h>

#include "base/pool.h"

enum { POINT_FIRST, POINT_SECOND, FROM_POINTS, FROM_FEATURES, FIRST_BLOCK };
enum { QUERIES_KEYS_VALUES, ATTENTION_OUTPUT, HIDDEN, BACK, LAYERS_IN_BLOCK };

/* By head: what a unit of squared distance subtracts from an attention logit. */
static const float SLOPES[OST_ATTENTION_HEADS] = {0, 0.5F, 2, 8};

/* One thread's arrays. Each tensor has a row for each patch, unless it says otherwise. */
typedef struct {
    ost_tensor first, second; /* The states of one patch's points. */
    ost_tensor pooled, states, normed, projected, attended, hidden, attention;
    ost_tensor keys;   /* One head's transposed keys, and a row of zeros: a dense layer. */
    ost_tensor values; /* One head's values, and a row of zeros: a dense layer. */
} transformer_workspace;

typedef struct {
    const ost_parameters *model;
    const ost_patch_batch *batch;
    transformer_workspace *workspaces;
} transformer_work;

static bool has_shape(const ost_dense *layer, int32_t inputs, int32_t outputs)
{
    return layer->inputs == inputs && layer->outputs == outputs;
}

static bool layers_fit(const ost_parameters *model, const ost_patch_batch *batch)
{
    const ost_dense *layers = model->layers;
    if (model->count <= FIRST_BLOCK || (model->count - FIRST_BLOCK) % LAYERS_IN_BLOCK != 1)
        return false;
    int32_t width = layers[FROM_POINTS].outputs;
    bool fit = width % (OST_ATTENTION_HEADS * OST_LANES) == 0 &&
               layers[POINT_FIRST].inputs == OST_POINT_FEATURES &&
               layers[POINT_SECOND].inputs == layers[POINT_FIRST].outputs &&
               layers[FROM_POINTS].inputs == layers[POINT_SECOND].outputs &&
               has_shape(&layers[FROM_FEATURES], batch->feature_count, width) &&
               has_shape(&layers[model->count - 1], width, batch->output_count);
    for (int32_t i = FIRST_BLOCK; i < model->count - 1; i += LAYERS_IN_BLOCK) {
        fit = fit && has_shape(&layers[i + QUERIES_KEYS_VALUES], width, 3 * width) &&
              has_shape(&layers[i + ATTENTION_OUTPUT], width, width) &&
              has_shape(&layers[i + HIDDEN], width, 2 * width) &&
              has_shape(&layers[i + BACK], 2 * width, width);
    }
    return fit;
}

static transformer_workspace new_workspace(const ost_dense *layers, const ost_patch_batch *batch,
                                           ost_memory *memory)
{
    int32_t patches = batch->patch_count, width = layers[FROM_POINTS].outputs;
    int32_t head_width = width / OST_ATTENTION_HEADS;
    return (transformer_workspace){
        .first = ost_new_tensor(batch->patch_size, layers[POINT_FIRST].outputs, memory),
        .second = ost_new_tensor(batch->patch_size, layers[POINT_SECOND].outputs, memory),
        .pooled = ost_new_tensor(patches, layers[POINT_SECOND].outputs, memory),
        .states = ost_new_tensor(patches, width, memory),
        .normed = ost_new_tensor(patches, width, memory),
        .projected = ost_new_tensor(patches, 3 * width, memory),
        .attended = ost_new_tensor(patches, width, memory),
        .hidden = ost_new_tensor(patches, 2 * width, memory),
        .attention = ost_new_tensor(patches, patches, memory),
        .keys = ost_new_tensor(head_width + 1, patches, memory),
        .values = ost_new_tensor(patches + 1, head_width, memory),
    };
}

/* Sets each patch's state from its points and its own features. */
static void embed(const transformer_work *job, ost_tensor points, ost_tensor features,
                  const transformer_workspace *space)
{
    const ost_dense *layers = job->model->layers;
    int32_t patches = job->batch->patch_count, size = job->batch->patch_size;
    for (int32_t p = 0; p < patches; p++) {
        ost_apply_dense(&layers[POINT_FIRST], ost_rows_from(points, (int64_t)p * size), size,
                        space->first, OST_RECTIFY);
        ost_apply_dense(&layers[POINT_SECOND], space->first, size, space->second, 0);
        float *pooled = ost_tensor_row(space->pooled, p);
        memcpy(pooled, space->second.values, (size_t)space->pooled.width * sizeof *pooled);
        for (int32_t i = 1; i < size; i++) {
            const float *state = ost_tensor_row(space->second, i);
            for (int32_t c = 0; c < space->pooled.width; c++)
                pooled[c] = state[c] > pooled[c] ? state[c] : pooled[c];
        }
    }
    ost_apply_dense(&layers[FROM_POINTS], space->pooled, patches, space->states, 0);
    ost_apply_dense(&layers[FROM_FEATURES], features, patches, space->states, OST_ACCUMULATE);
}

static void normalize_states(const transformer_workspace *space, int32_t patches)
{
    int32_t width = space->states.width;
    for (int32_t p = 0; p < patches; p++) {
        const float *state = ost_tensor_row(space->states, p);
        float sum = 0, *normed = ost_tensor_row(space->normed, p);
        for (int32_t c = 0; c < width; c++)
            sum += state[c] * state[c];
        float factor = 1 / sqrtf(sum / (float)width + 1e-6F);
        for (int32_t c = 0; c < width; c++)
            normed[c] = state[c] * factor;
    }
}

static float squared_distance(const float *a, const float *b)
{
    float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return x * x + y * y + z * z;
}

/* Writes one head's columns of `space->attended`. */
static void attend(const transformer_workspace *space, ost_tensor centres, int32_t patches,
                   int32_t head)
{
    int32_t width = space->states.width, head_width = space->values.width;
    int32_t column = head * head_width;
    float scale = 1 / sqrtf((float)head_width);
    for (int32_t p = 0; p < patches; p++) {
        const float *key = ost_tensor_row(space->projected, p) + width + column;
        float *value = ost_tensor_row(space->values, p);
        for (int32_t c = 0; c < head_width; c++) {
            ost_tensor_row(space->keys, c)[p] = key[c] * scale;
            value[c] = c < 3 ? ost_tensor_row(centres, p)[c] : key[width + c];
        }
    }
    ost_apply_dense(&(ost_dense){head_width, patches, space->keys.values},
                    ost_columns(space->projected, column, head_width), patches, space->attention,
                    0);
    for (int32_t p = 0; p < patches; p++) {
        float *logits = ost_tensor_row(space->attention, p);
        for (int32_t q = 0; q < patches; q++)
            logits[q] -= SLOPES[head] *
                         squared_distance(ost_tensor_row(centres, p), ost_tensor_row(centres, q));
        ost_softmax(logits, patches, 1);
    }
    ost_tensor out = ost_columns(space->attended, column, head_width);
    ost_apply_dense(&(ost_dense){patches, head_width, space->values.values}, space->attention,
                    patches, out, 0);
    for (int32_t p = 0; p < patches; p++) {
        for (int c = 0; c < 3; c++)
            ost_tensor_row(out, p)[c] -= ost_tensor_row(centres, p)[c];
    }
}

static void run_block(const ost_dense *layers, ost_tensor centres, int32_t patches,
                      const transformer_workspace *space)
{
    normalize_states(space, patches);
    ost_apply_dense(&layers[QUERIES_KEYS_VALUES], space->normed, patches, space->projected, 0);
    for (int32_t head = 0; head < OST_ATTENTION_HEADS; head++)
        attend(space, centres, patches, head);
    ost_apply_dense(&layers[ATTENTION_OUTPUT], space->attended, patches, space->states,
                    OST_ACCUMULATE);
    normalize_states(space, patches);
    ost_apply_dense(&layers[HIDDEN], space->normed, patches, space->hidden, OST_RECTIFY);
    ost_apply_dense(&layers[BACK], space->hidden, patches, space->states, OST_ACCUMULATE);
}

static void run_clouds(void *context, int64_t begin, int64_t end, int worker)
{
    const transformer_work *job = context;
    const ost_patch_batch *batch = job->batch;
    const ost_parameters *model = job->model;
    const transformer_workspace *space = &job->workspaces[worker];
    /* The casts drop const, because a tensor does not tell inputs from outputs. */
    ost_tensor points = {(float *)batch->points, OST_POINT_FEATURES, OST_POINT_FEATURES};
    ost_tensor features = {(float *)batch->features, batch->feature_count, batch->feature_count};
    ost_tensor outputs = {batch->outputs, batch->output_count, batch->output_count};
    for (int64_t cloud = begin; cloud < end; cloud++) {
        int64_t first = cloud * batch->patch_count;
        ost_tensor own = ost_rows_from(features, first);
        embed(job, ost_rows_from(points, first * batch->patch_size), own, space);
        for (int32_t i = FIRST_BLOCK; i < model->count - 1; i += LAYERS_IN_BLOCK)
            run_block(&model->layers[i], own, batch->patch_count, space);
        normalize_states(space, batch->patch_count);
        ost_apply_dense(&model->layers[model->count - 1], space->normed, batch->patch_count,
                        ost_rows_from(outputs, first), 0);
    }
}

ost_status ost_run_point_transformer(const ost_parameters *model, const ost_patch_batch *batch,
                                     ost_memory *memory, ost_error *error)
{
    if (batch->patch_count < 1 || batch->patch_count > OST_MAX_PATCHES ||
        batch->patch_count % OST_LANES != 0 || batch->patch_size < 1 || batch->feature_count < 3)
        return OST_REJECT(error, "the patches have no valid shape");
    if (!layers_fit(model, batch))
        return OST_REJECT(error, "the model is damaged: its layers do not fit together");
    int workers = ost_thread_count();
    workers = workers < batch->cloud_count ? workers : batch->cloud_count;
    transformer_work job = {model, batch, OST_TEMP(memory, transformer_workspace, workers)};
    for (int w = 0; w < workers && !memory->failed; w++)
        job.workspaces[w] = new_workspace(model->layers, batch, memory);
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_loop_run(&(ost_loop){.body = run_clouds,
                             .context = &job,
                             .count = batch->cloud_count,
                             .grain = 1,
                             .worker_limit = workers});
    return OST_OK;
}
