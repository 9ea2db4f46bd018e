/* Uses the mesh to correct the bone segments that are only guesses,
 * as in a skeleton without tails. */
#pragma once
#include "weights/auto/owners.h"

/* Collapses to a point each root bone whose guessed segments mostly run outside the mesh, such as
 * one from the floor to the pelvis. */
void ost_collapse_outside_roots(const ost_visibility *visibility, const ost_bones *bones);

/* Aims each guessed end segment through the centroid of the surface that its bone owns.
 *   owners   work space, by node */
OST_MUST_USE ost_status ost_fit_bones(const ost_owner_search *search, const double *areas,
                                      ost_ownership *owners, ost_memory *memory);
