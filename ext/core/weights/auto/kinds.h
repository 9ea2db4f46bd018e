/* Sorts shells into skin, and the parts that follow it or hang from it: clothes, hair, rivets. */
#pragma once
#include "weights/auto/proposal.h"

/* Fills in the kinds that the caller has not chosen, `wraps` and `wrapping`. It needs the owners.
 * No shell is made rigid yet: that takes its weights. */
OST_MUST_USE ost_status ost_sort_shells(ost_proposal *proposal, ost_memory *memory);
