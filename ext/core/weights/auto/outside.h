/* Detects a skeleton that is not inside its mesh: moved aside, turned over, or in other units. */
#pragma once
#include "weights/auto/owners.h"

/* Measures how far the skeleton is outside the mesh. It is outside if most of the surface is owned
 * by bones that are neither enclosed by the surface nor near it. Bones that own nothing do not
 * count, so a glove may be bound to a whole rig.
 *   distance   to the nearest such bone, in the surface's frame; 0 if the skeleton is inside */
OST_MUST_USE ost_status ost_measure_outside(const ost_visibility *visibility,
                                            const ost_bones *bones, const ost_ownership *owners,
                                            const double *areas, int32_t node_count,
                                            double *distance, ost_memory *memory);
