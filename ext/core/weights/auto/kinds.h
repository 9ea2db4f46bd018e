/* Sorts shells into skin, and the parts that go with it: clothes, hair, eyes, rivets. */
#pragma once
#include "base/groups.h"
#include "geom/shells.h"
#include "weights/auto/owners.h"
#include "weights/follow.h"

/* Across, for a shell to be small: 14 cm on a human. */
#define OST_SMALL_SHELL 0.1

typedef struct {
    ost_shell *shells;
    uint8_t *kinds;   /* An ost_kind for each shell. */
    bool *chosen;     /* The caller gave that kind. */
    bool *wraps;      /* It goes around some bone, as skin and garments do. */
    int32_t *holders; /* The joint that it is set in, like an eye or a tooth; or -1. */
    ost_bvh wrapping; /* Of those that wrap; empty if there is only one shell. */
} ost_shell_kinds;

typedef struct {
    const ost_surface *surface;
    const ost_visibility *visibility;
    const ost_bones *bones;
    const ost_ownership *owners;
    const double *areas;
} ost_owned_surface;

/* Fills in `kinds` where it is OST_KIND_AUTOMATIC, and allocates the rest. No shell is made rigid
 * yet: that takes its weights. */
OST_MUST_USE ost_status ost_sort_shells(const ost_owned_surface *owned, ost_shell_kinds *kinds,
                                        ost_memory *memory);
