/* What the proposal says of each bone and of each shell, measured on the sample. */
#pragma once
#include "weights/auto/sample.h"

typedef struct {
    ost_vec3 head, tail;
    ost_vec3 axis;     /* From head to tail, of length 1; or 0 if they are one point. */
    ost_vec3 incoming; /* The same, from the head of the bone above. */
    double length;
    double area, subtree_area; /* Of the surface, by its heat. */
    double radius;             /* The mean distance to that surface. */
    ost_vec3 centre;           /* Of that surface. */
    int32_t base; /* The nearest bone above with another role, as a hand is to a finger; or -1. */
    bool on_jaw;  /* It is a jaw, or hangs from one. */
    int32_t depth, height, child_count;
    int32_t subtree_end; /* The bones below it are those from the next up to this. */
    int32_t first_segment, segment_count; /* In `segments`. */
} ost_bone_summary;

enum { OST_LEADING_BONES = 2 };

typedef struct {
    int32_t shell;
    double area;
    double openness; /* The length of its open edges over the root of its area. */
    double spread;   /* The deviation of its distances from its middle, over their mean. */
    double contact;  /* The share of it that has ties. */
    int32_t leaders[OST_LEADING_BONES]; /* The bones that have most of it, or -1. */
    double shares[OST_LEADING_BONES];
} ost_shell_summary;

typedef struct {
    ost_bone_summary *bones;
    ost_segment *segments; /* Sorted by bone. */

    /* Only the shells that have samples are counted here. */
    int32_t shell_count;
    ost_shell_summary *shells;
    int32_t *shell_of_sample;
    ost_pooling shell_samples; /* The mean over a shell's samples, by area. */
} ost_summaries;

OST_MUST_USE ost_status ost_summarize(const ost_proposal *proposal, const ost_sample *sample,
                                      ost_summaries *summaries, ost_memory *memory);

/* The point of the bone that is nearest to `point`; its head if it has no segment. */
static inline ost_vec3 ost_nearest_on_summary(const ost_summaries *summaries, int32_t bone,
                                              ost_vec3 point)
{
    const ost_bone_summary *own = &summaries->bones[bone];
    ost_vec3 nearest = own->head;
    double least = INFINITY;
    for (int32_t s = own->first_segment; s < own->first_segment + own->segment_count; s++) {
        const ost_segment *segment = &summaries->segments[s];
        ost_vec3 on = ost_nearest_on_segment(point, segment->start, segment->end);
        double square = ost_dot(ost_sub(on, point), ost_sub(on, point));
        if (square < least)
            least = square, nearest = on;
    }
    return nearest;
}
