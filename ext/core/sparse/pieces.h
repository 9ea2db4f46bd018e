/* Factors a matrix of the kind that panels.h describes, in pieces, on several threads.
 *
 * CHOLMOD works on one thread, and its ordering fills in ever more as meshes grow. So the graph is
 * dissected. CHOLMOD factors each piece with the cuts that border it last, which also tells what
 * the piece takes from those. Then it factors what is left of the cuts. Put end to end, these make
 * one exact factor of the whole. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "sparse/dissection.h"
#include "sparse/panels.h"
#include "sparse/symmetric.h"

typedef struct ost_pieces ost_pieces;

/* Reads the pattern alone, so another thread may be writing the values. `*pieces` is among the
 * temporaries of `memory`. */
OST_MUST_USE ost_status ost_plan_pieces(const ost_symmetric *matrix, ost_layout layout,
                                        ost_pieces **pieces, ost_memory *memory, ost_error *error);

/* Factors a matrix whose entries lie just as the planned one's did. One plan serves any number of
 * matrices, one at a time. The factor belongs to `memory`, and does not need the plan. */
OST_MUST_USE ost_status ost_factor_pieces(ost_pieces *pieces, const ost_symmetric *matrix,
                                          ost_panels *factor, ost_memory *memory, ost_error *error);
