/* Dirichlet conditions: solving A X = B where some rows of X are known. */
#pragma once
#include "sparse/entries.h"
#include "sparse/symmetric.h"

/* Zeroes the entries that join the `fixed` rows to the free ones, and moves their terms to the
 * right-hand side, `sources`. The matrix keeps its pattern, so an ordering that is under way still
 * holds. The solution comes out zero in the fixed rows.
 *   known   the entries of X in the fixed rows; entries that are not listed are zero */
OST_MUST_USE ost_status ost_fix_rows(ost_symmetric *matrix, const bool *fixed,
                                     const ost_entries *known, ost_entries *sources,
                                     ost_memory *memory);
