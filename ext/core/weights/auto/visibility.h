/* Visibility between nodes and bones.
 *
 * Only the node's own shell can hide a bone, so a bone is visible from clothes through the body. A
 * flat shell, such as cut-out art, blocks no ray in its plane. Its outline is extruded into a low
 * wall instead, so that the bone of one finger is not visible from the next. */
#pragma once
#include "geom/bvh.h"
#include "geom/surface.h"

/* A ray gives up after this many steps, tens of times what a ray through an ordinary mesh takes. */
enum { OST_MAX_RAY_STEPS = 2000 };

typedef struct {
    /* The BVHs of the surface and of the flat shells' walls, both grouped by shell. */
    ost_bvh surface, walls;
} ost_visibility;

OST_MUST_USE ost_status ost_build_visibility(const ost_surface *surface, ost_visibility *visibility,
                                             ost_memory *memory);

/* Whether `target` is visible from the node: neither its own shell nor its wall is in the way. */
bool ost_is_visible_from(const ost_visibility *visibility, int32_t node, ost_vec3 target);

/* Whether the wall around the node's own flat shell hides `target` from the node. */
bool ost_is_walled_off(const ost_visibility *visibility, int32_t node, ost_vec3 target);

/* Which shell to report where several block a ray. Any shell is quicker to find than the first. */
typedef enum { OST_ANY_SHELL, OST_FIRST_SHELL } ost_shell_choice;

/* Returns a shell that blocks the ray from the node to `target`, its own or another;
 * or -1 if none does. */
int32_t ost_occluding_shell(const ost_visibility *visibility, int32_t node, ost_vec3 target,
                            ost_shell_choice choice);

/* Returns the fraction of 20 evenly spread rays from the point that the surface blocks. */
double ost_enclosure(const ost_bvh *surface, ost_vec3 point);
