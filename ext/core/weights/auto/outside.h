/* Tells a skeleton that is not in its mesh: moved aside, turned over, or in other units. */
#pragma once
#include "weights/auto/owners.h"

/* The skeleton is outside if most of the surface belongs to bones that are neither enclosed by it
 * nor near it. Bones that own nothing do not count, so a glove may be bound to a whole rig.
 *   distance   from the surface to the nearest of those bones, in its frame; 0 if all is well */
OST_MUST_USE ost_status ost_measure_outside(const ost_visibility *visibility,
                                            const ost_bones *bones, const ost_ownership *owners,
                                            const double *areas, int32_t node_count,
                                            double *distance, ost_memory *memory);
