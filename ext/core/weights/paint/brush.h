/* Paints on weights that the caller holds, one stroke at a time, with a paint state that lasts
 * between strokes. */
#pragma once
#include "weights/auto/auto_weights.h"
#include "weights/edit/edit.h"

/* Applies one stroke, and writes the new weights into the edit's result.
 *   automatic   a solution with no marks, whose paint state is prepared; it is only read
 *   edit        its chosen vertices are those whose marks have just changed
 *   erasing     go back to the automatic weights around those vertices, before applying the marks
 *   changed     caller-owned, by vertex: gets whether its row was solved again */
OST_MUST_USE ost_status ost_brush(const ost_weights_solution *automatic, const ost_edit *edit,
                                  const ost_marks *marks, bool erasing, bool *changed,
                                  ost_memory *memory, ost_error *error);
