#include "weights/paint/brush.h"

ost_status ost_brush(const ost_weights_solution *automatic, const ost_edit *edit,
                     const ost_marks *marks, bool erasing, bool *changed, ost_memory *memory,
                     ost_error *error)
{
    const ost_paint_state *paint_state = &automatic->paint_state;
    const ost_surface *surface = paint_state->surface;
    int32_t count = edit->weights.vertex_count;
    ost_node_weights by_node, rows;
    bool *seeds = OST_KEEP(memory, bool, surface->node_count),
         *replaced = OST_KEEP(memory, bool, surface->node_count);
    OST_TRY(ost_read_marks(marks, count, surface, paint_state->bones, &by_node, memory, error));
    OST_TRY(ost_rows_of_nodes(surface, &edit->weights, NULL, &rows, memory, error));
    bool any = false;
    for (int32_t v = 0; v < count; v++) {
        if (edit->chosen[v] && surface->node[v] >= 0)
            any = seeds[surface->node[v]] = true;
    }
    ost_stroke stroke = {&by_node, seeds, NULL, erasing ? &automatic->node_weights : NULL,
                         replaced};
    if (any)
        OST_TRY(ost_paint(paint_state, &stroke, &rows, &(ost_progress){0}, memory, error));
    for (int32_t v = 0; v < count; v++)
        changed[v] = surface->node[v] >= 0 && replaced[surface->node[v]];
    return ost_store_edit(edit, surface, &rows, replaced, memory);
}
