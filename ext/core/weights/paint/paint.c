#include "weights/paint/paint.h"

#include "base/check.h"
#include "geom/walk.h"
#include "weights/paint/marks.h"

static const double RIGID_PACE = 1e-3; /* One mark claims a whole rigid shell. */

ost_status ost_prepare_paint_state(ost_paint_state *paint_state, ost_memory *memory)
{
    const ost_surface *surface = paint_state->surface;
    bool *all = OST_TEMP(memory, bool, surface->node_count);
    paint_state->paces = OST_KEEP(memory, float, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < surface->node_count; n++) {
        bool rigid = paint_state->kinds[surface->shell[n]] == OST_KIND_RIGID;
        paint_state->paces[n] = (float)(rigid ? RIGID_PACE : 1 / ost_bone_distance(paint_state, n));
        all[n] = true;
    }
    return ost_cut_patch(surface, all, 1, &paint_state->graph, memory);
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

ost_status ost_paint(const ost_paint_state *paint_state, const ost_stroke *stroke,
                     ost_node_weights *weights, ost_progress *progress, ost_memory *memory,
                     ost_error *error)
{
    int32_t *nearest;
    bool *region = OST_TEMP(memory, bool, weights->node_count);
    ost_walk walk = {&paint_state->graph, paint_state->paces, stroke->seeds, OST_MARK_REACH, NULL};
    OST_TRY(ost_walk_from_seeds(&walk, &nearest, memory));
    for (int32_t n = 0; n < weights->node_count; n++)
        region[n] = nearest[n] >= 0;
    return ost_apply_marks(paint_state, stroke, region, weights, progress, memory, error);
}
