/* Solves A X = B for many columns, where each solution is negligible over most of the rows.
 *
 * A must be diagonally dominant with no positive entry off the diagonal, and B must not be
 * negative. A solution then obeys the maximum principle: in a region with no source it stays below
 * its values on the region's border. Each subtree of supernodes is such a region, so those whose
 * border is below the floor are never visited, and no value above the floor is changed by that. */
#pragma once
#include "base/progress.h"
#include "sparse/entries.h"
#include "sparse/supernodal.h"

/* `solution` gets the entries of X above `floor`, in an order that does not depend on the thread
 * count. Columns are solved eight at a time, so number them with neighbours together. */
OST_MUST_USE ost_status ost_solve_local(const ost_supernodal *factor, const ost_entries *sources,
                                        int32_t column_count, double floor, ost_entries *solution,
                                        ost_progress *progress, ost_memory *memory);
