/* What counts as a small loose part. Every test of that is here. Lengths and areas are in the
 * surface's frame, where the whole area is 1, and 0.01 is 1.4 cm on a human.
 *
 * Weights and deformers use different limits on purpose. For weights, size is one piece of evidence
 * among several, and a small shell may still bend. A deformer has only a shell's shape to go by, so
 * it tells solids from sheets. */
#pragma once
#include "geom/shells.h"

/* Whether a shell of this radius is small for the purpose of weights, as a buckle or a row of teeth
 * is: up to 7 cm on a human. */
static inline bool ost_is_small_radius(double radius)
{
    return radius <= 0.05;
}

/* Whether a shell of this area may be a loose part at all, and not the body itself. The test is
 * generous, since it only adds to the bones that the learned model may choose from. */
static inline bool ost_may_be_loose_part(double area)
{
    return area < 0.3;
}

/* Whether a deformer moves the shell as one rigid piece: a solid up to 21 cm across on a human, or
 * any shell up to 1.4 cm. A sheet between those sizes, such as a brow, must bend with the skin. */
static inline bool ost_deforms_rigidly(const ost_shell *shell)
{
    return shell->radius < (ost_is_solid(shell) ? 0.075 : 0.005);
}
