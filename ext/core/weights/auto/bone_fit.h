/* Settles, from the mesh, what a skeleton leaves in doubt about how far its bones reach. */
#pragma once
#include "weights/auto/owners.h"

/* Shrinks to a point each root whose guessed segments mostly run through open air, such as one
 * from the floor to the pelvis. */
void ost_withdraw_roots(const ost_visibility *visibility, const ost_bones *bones);

/* Aims each guessed end through the surface that it owns.
 *   owners   work space, by node */
OST_MUST_USE ost_status ost_fit_bones(const ost_owner_search *search, const double *areas,
                                      ost_ownership *owners, ost_memory *memory);
