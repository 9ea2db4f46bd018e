/* Finds the gaps that a pose opens, and the surfaces that it pushes out through their cover. */
#pragma once
#include "weights/edit/motion_probes.h"

/* Sets `*solid` to an array by shell: one joint alone moves the shell,
 * as with each part of a robot. */
OST_MUST_USE ost_status ost_find_solid_shells(const ost_moving_skin *skin, bool **solid,
                                              ost_memory *memory);

/* Finds the gaps and the poke-through in the skin's current pose,
 * and writes them into its `faults`. */
OST_MUST_USE ost_status ost_check_layers(const ost_moving_skin *skin, const ost_probes *probes,
                                         const bool *solid, ost_memory *memory);
