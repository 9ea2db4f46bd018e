/* Classifies shells as skin, or as parts that follow the skin or hang from it:
 * clothes, hair, rivets. */
#pragma once
#include "weights/auto/proposal.h"

/* Fills in the proposal's `wraps`, `wrapping`, and the kinds that the caller has not chosen. The
 * proposal must have its owners. No shell is made rigid here, since that needs its weights. */
OST_MUST_USE ost_status ost_classify_shells(ost_proposal *proposal, ost_memory *memory);
