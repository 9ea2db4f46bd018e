/* Finds eyeballs. An eye's joint turns its ball and nothing else,
 * which no falloff of heat can give. */
#pragma once
#include "weights/auto/proposal.h"

/* Finds the end bones that lie at the centre of a small ball, or of part of one, and sets the
 * proposal's `eyes` for the shells of that ball.
 * Those bones lose their segments, so they emit no heat. */
OST_MUST_USE ost_status ost_find_eyes(ost_proposal *proposal, ost_memory *memory);
