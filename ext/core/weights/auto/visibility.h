/* What stands between a node and a bone.
 *
 * Only the node's own shell can hide a bone, so clothes see through the body. A flat shell, such as
 * cut-out art, hides nothing from a ray in its plane; its outline is a low wall instead, so that
 * one finger does not see the bone of the next. */
#pragma once
#include "geom/bvh.h"
#include "geom/surface.h"

/* Tens of times as many triangles as a ray through an ordinary mesh is tested against. */
enum { OST_MAX_RAY_STEPS = 2000 };

typedef struct {
    ost_bvh surface, walls; /* Both are grouped by shell. */
} ost_visibility;

OST_MUST_USE ost_status ost_build_visibility(const ost_surface *surface, ost_visibility *visibility,
                                             ost_memory *memory);

bool ost_node_sees(const ost_visibility *visibility, int32_t node, ost_vec3 target);

/* The part of that which a flat shell's walls decide. */
bool ost_is_walled_off(const ost_visibility *visibility, int32_t node, ost_vec3 target);

/* Where several shells are in the way, any one is quicker to find than the first. */
typedef enum { OST_ANY_SHELL, OST_FIRST_SHELL } ost_shell_choice;

/* A shell that is in the way, the node's own or another; -1 if the view is clear. */
int32_t ost_shell_in_view(const ost_visibility *visibility, int32_t node, ost_vec3 target,
                          ost_shell_choice choice);

/* The share of the ways out from a point that a surface bars. */
double ost_enclosure(const ost_bvh *surface, ost_vec3 point);
