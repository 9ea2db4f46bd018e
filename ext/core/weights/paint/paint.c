#include "weights/paint/paint.h"

#include "base/check.h"
#include "geom/walk.h"
#include "weights/paint/attachments.h"
#include "weights/paint/carry.h"
#include "weights/paint/marks.h"

/* Distance costs so little on a rigid shell that one mark takes over the whole shell. */
static const double RIGID_COST = 1e-3;
/* Later strokes may have spread a mark a little past its reach,
 * so an erasing stroke reaches farther. */
static const double ERASER_REACH = 1.25 * OST_MARK_REACH;

ost_status ost_prepare_paint_state(ost_paint_state *paint_state, ost_memory *memory)
{
    const ost_surface *surface = paint_state->surface;
    bool *all = OST_TEMP(memory, bool, surface->node_count);
    paint_state->cost_per_length = OST_KEEP(memory, float, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++) {
        bool rigid = ost_policy_of(paint_state->kinds[surface->shell[n]]).is_rigid;
        paint_state->cost_per_length[n] =
            (float)(rigid ? RIGID_COST : 1 / ost_bone_distance(paint_state, n));
        all[n] = true;
    }
    OST_TRY(ost_cut_patch(surface, all, 1, &paint_state->graph, memory));
    return ost_find_attachments(paint_state, memory);
}

ost_status ost_read_marks(const ost_marks *marks, int32_t vertex_count, const ost_surface *surface,
                          const ost_bones *bones, ost_node_weights *by_node, ost_memory *memory,
                          ost_error *error)
{
    OST_TRY(
        ost_check_indices("marks", marks->rows, marks->count, 1, vertex_count, "vertices", error));
    OST_TRY(ost_check_indices("marks", marks->columns, marks->count, 1, bones->joint_count,
                              "joints", error));
    OST_TRY(ost_check_finite("marks", marks->values, marks->count, 1, error));
    ost_entries entries;
    OST_TRY(ost_reserve_entries(&entries, marks->count, memory));
    for (int32_t e = 0; e < marks->count; e++) {
        if (marks->values[e] != 0 && bones->of_joint[marks->columns[e]] < 0)
            return OST_REJECT(error, "vertex %d is marked for joint %d, which does not deform",
                              marks->rows[e], marks->columns[e]);
        if (surface->node[marks->rows[e]] >= 0)
            ost_append_entry(&entries, surface->node[marks->rows[e]], marks->columns[e],
                             marks->values[e]);
    }
    return ost_gather_influences(&entries, surface->node_count, bones->joint_count, by_node,
                                 memory);
}

typedef struct {
    const ost_paint_state *state;
    /* A copy of the stroke, whose base gains what is carried to each layer. */
    ost_stroke stroke;
    ost_carry carry;
    /* A copy of the stroke's base, or else of the weights before the stroke. */
    ost_node_weights copy;
    bool *region;   /* By node: the stroke has reached it. */
    bool *in_layer; /* By node: it is in the region, and in the current layer. */
    ost_memory *memory;
} paint_work;

static ost_status begin_stroke(paint_work *job, const ost_stroke *stroke,
                               const ost_node_weights *weights)
{
    const ost_paint_state *state = job->state;
    int32_t *nearest;
    job->region = OST_KEEP(job->memory, bool, weights->node_count);
    job->in_layer = OST_KEEP(job->memory, bool, weights->node_count);
    double reach = stroke->base ? ERASER_REACH : OST_MARK_REACH;
    ost_walk walk = {&state->graph, state->cost_per_length, stroke->seeds, reach, NULL};
    OST_TRY(ost_walk_from_seeds(&walk, &nearest, job->memory));
    for (int32_t n = 0; n < weights->node_count; n++)
        job->region[n] = nearest[n] >= 0;
    if (!state->attachments->any)
        return OST_OK;
    job->carry = (ost_carry){.paint_state = state,
                             .stroke = stroke,
                             .before = stroke->base ? stroke->base : &job->copy,
                             .after = weights,
                             .memory = job->memory};
    job->stroke.base = stroke->base ? &job->copy : NULL;
    return ost_copy_rows(stroke->base ? stroke->base : weights, &job->copy, job->memory);
}

/* Carries the stroke to one layer, and then applies that layer's own marks, which therefore win. */
static ost_status paint_layer(paint_work *job, int layer, ost_node_weights *weights,
                              ost_progress *progress, ost_memory *memory, ost_error *error)
{
    if (layer > 0) {
        bool erasing = job->stroke.base != NULL;
        OST_TRY(ost_carry_to_layer(&job->carry, layer, job->region, erasing ? &job->copy : weights,
                                   progress, erasing ? job->memory : memory, error));
    }
    bool any = false;
    for (int32_t n = 0; n < weights->node_count; n++)
        any |= job->in_layer[n] = job->region[n] && ost_layer_of(job->state, n) == layer;
    if (!any)
        return OST_OK;
    return ost_apply_marks(job->state, &job->stroke, job->in_layer, weights, progress, memory,
                           error);
}

ost_status ost_paint(const ost_paint_state *paint_state, const ost_stroke *stroke,
                     ost_node_weights *weights, ost_progress *progress, ost_memory *memory,
                     ost_error *error)
{
    ost_memory scratch = {0};
    paint_work job = {.state = paint_state, .stroke = *stroke, .memory = &scratch};
    ost_status status = begin_stroke(&job, stroke, weights);
    for (int layer = 0; layer < OST_LAYER_COUNT && status == OST_OK; layer++) {
        if (layer == 0 || paint_state->attachments->used[layer])
            status = paint_layer(&job, layer, weights, progress, memory, error);
    }
    ost_memory_release(&scratch);
    return status;
}
