/* The candidate bones of each sample: the few among which the model may distribute its weight. */
#pragma once
#include "weights/auto/summaries.h"

enum { OST_MOST_CANDIDATES = 8 };

typedef enum { OST_CLEAR, OST_BEHIND_OWN_SHELL, OST_BEHIND_OTHER_SHELL } ost_occlusion;

typedef struct {
    int32_t bone;
    float score;
    /* What a ray from the sample to the bone hits first, if one was cast. */
    ost_occlusion occlusion;
} ost_candidate;

typedef struct {
    ost_candidate items[OST_MOST_CANDIDATES];
    int32_t count; /* The number of items, which is at least 1. */
    float nearest; /* The distance from the sample to the nearest bone, candidate or not. */
} ost_candidates;

/* Sets `*candidates` to an array by sample. A sample's candidates are the bones that the proposal
 * gives it, their parents and children, the dominant bones of its shell if that is a loose part,
 * and other bones nearby. A bone that is merely nearby must be visible and behind the surface,
 * which keeps weight from crossing a gap. */
OST_MUST_USE ost_status ost_find_candidates(const ost_proposal *proposal, const ost_sample *sample,
                                            const ost_summaries *summaries,
                                            ost_candidates **candidates, ost_memory *memory);
