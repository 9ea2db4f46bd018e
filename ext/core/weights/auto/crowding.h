/* Tells whether a coarse surface is too coarse for a skeleton, as it may be for a face rig. */
#pragma once
#include "geom/coarse.h"
#include "weights/auto/proposal.h"

/* Sets `crowded` if several bones fall between the seeds: each owns no coarse node, though it is
 * the nearest bone to some dense one. Such a bone would get no weight.
 *   proposal   is on the coarse surface, and has its owners */
OST_MUST_USE ost_status ost_find_crowding(const ost_surface *dense, const ost_coarse *coarse,
                                          const ost_proposal *proposal, bool *crowded,
                                          ost_memory *memory);
