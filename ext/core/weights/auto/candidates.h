/* The few bones among which the model may share out a sample's weight. */
#pragma once
#include "weights/auto/summaries.h"

enum { OST_MOST_CANDIDATES = 8 };

typedef enum { OST_CLEAR, OST_BEHIND_OWN_SHELL, OST_BEHIND_OTHER_SHELL } ost_obstacle;

typedef struct {
    int32_t bone;
    float score;
    ost_obstacle obstacle; /* What a ray to the bone meets first, if one was cast. */
} ost_candidate;

typedef struct {
    ost_candidate items[OST_MOST_CANDIDATES];
    int32_t count; /* At least 1. */
    float nearest; /* The distance to the nearest bone of all. */
} ost_candidates;

/* Sets `*candidates` to an array by sample. Each has the bones that the proposal gives it, their
 * parents and children, those that have most of its shell if that is a loose part, and others that
 * are near. A bone that is only near must be in view and behind the surface, which keeps weight
 * from crossing a gap. */
OST_MUST_USE ost_status ost_find_candidates(const ost_proposal *proposal, const ost_sample *sample,
                                            const ost_summaries *summaries,
                                            ost_candidates **candidates, ost_memory *memory);
