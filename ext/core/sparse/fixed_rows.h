/* Solving A X = B where some rows of X are known. */
#pragma once
#include "sparse/entries.h"
#include "sparse/symmetric.h"

/* Cuts the `fixed` rows loose from the rest, and moves their pull into `sources`. The matrix keeps
 * its pattern, so an ordering that is under way still holds. The solution is zero in those rows.
 *   known   the entries of X in the fixed rows; those not listed are zero */
OST_MUST_USE ost_status ost_fix_rows(ost_symmetric *matrix, const bool *fixed,
                                     const ost_entries *known, ost_entries *sources,
                                     ost_memory *memory);
