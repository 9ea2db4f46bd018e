/* Gives the shells that are not skin their weights, from the skin's. */
#pragma once
#include "weights/auto/kinds.h"

/* Garments follow the skin, and the other parts follow both. Then a shell that keeps its shape
 * and is mostly on one joint goes wholly to it, and becomes rigid.
 *   fixed   by node, or NULL. These keep their rows, and their shells do not become rigid. */
OST_MUST_USE ost_status ost_weight_parts(const ost_owned_surface *owned, const bool *fixed,
                                         const ost_shell_kinds *kinds, ost_node_weights *weights,
                                         ost_progress *progress, ost_memory *memory,
                                         ost_error *error);
