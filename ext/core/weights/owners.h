/* Which bone owns each node: the nearest that the node faces away from and can see. */
#pragma once
#include "base/progress.h"
#include "weights/bones.h"
#include "weights/sight.h"

enum { OST_MOST_OWNERS = 4 };

/* Bones that are nearly tied share the node, so that a hair's move never flips the result. */
typedef struct {
    int32_t bones[OST_MOST_OWNERS]; /* The nearest first. */
    float shares[OST_MOST_OWNERS];  /* They sum to 1; 0 in an unused slot. */
    float distance;                 /* To the first; longer where the node faces towards it. */
    bool hidden;                    /* No near bone is in sight, so these are just the nearest. */
} ost_ownership;

/* Bones that may not own certain nodes. Each node must be left some bone. */
typedef struct {
    const bool *barred; /* By set, then by bone; NULL if none is. */
    const int32_t *set; /* By node. */
} ost_bars;

/* `owners` is caller-owned, by node. Marks flipped faces on the surface. */
OST_MUST_USE ost_status ost_find_owners(ost_surface *surface, const ost_sight *sight,
                                        const ost_bones *bones, ost_bars bars,
                                        ost_ownership *owners, ost_progress *progress,
                                        ost_memory *memory);
