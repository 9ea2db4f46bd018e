/* The energy of a thin plate as a sum of squares, |B x|^2, with B = inverse(sqrt(M)) L.
 *
 * The row of a member with k neighbours would put a dense block of k by k into B' B. So the cell of
 * a hub, such as the pole of a fan, is cut into sectors of equal area, each with a row of its own.
 * A further unknown between each two sectors is a flux from one to the next. The energy is least
 * when the fluxes give all sectors the same Laplacian, and is then exactly that of the whole cell.
 * So the system for the members is unchanged, and stays sparse and positive definite. */
#pragma once
#include "geom/polyharmonic.h"
#include "sparse/gram.h"

/* Makes B for a measured system of order 2, with a further row for each spring. Its columns are the
 * free members, and then the fluxes. Its arrays are temporaries of `memory`. */
OST_MUST_USE ost_status ost_thin_plate_rows(const ost_polyharmonic *system, ost_sparse_rows *rows,
                                            ost_memory *memory, ost_error *error);
