/* Speeds up a slowly converging descent by extrapolating from its own last steps, as in Anderson
 * acceleration (Walker and Ni 2011) and nonlinear GMRES (Washio and Oosterlee 1997). */
#pragma once
#include "ik/descent.h"

/* Call this before each step of the descent. Number the steps from 0. */
void ost_ik_begin_step(ost_ik_descent *descent, int32_t number);

/* Call this once that step is taken and measured. It goes on by the combination of the last steps
 * that would best cancel the residual, within the limits, if that lowers the cost. Returns whether
 * it does. */
bool ost_ik_extrapolate(ost_ik_descent *descent, int32_t number);
