/* Painting on weights that are held outside: one stroke at a time, on a paint state that stays. */
#pragma once
#include "weights/auto/auto_weights.h"
#include "weights/edit/edit.h"

/* `automatic` is a solution with no marks, whose paint state is prepared. It is only read.
 *   edit      its chosen vertices are those whose marks have just changed
 *   erasing   around those vertices, go back to the automatic weights before the marks are applied
 *   changed   caller-owned, by vertex */
OST_MUST_USE ost_status ost_brush(const ost_weights_solution *automatic, const ost_edit *edit,
                                  const ost_marks *marks, bool erasing, bool *changed,
                                  ost_memory *memory, ost_error *error);
