/* Statistics of each bone and each shell under the proposal, measured on the samples. */
#pragma once
#include "weights/auto/sample.h"

typedef struct {
    ost_vec3 head, tail;
    ost_vec3 axis;     /* The unit vector from head to tail, or 0 if they coincide. */
    ost_vec3 incoming; /* The unit vector from the parent bone's head to this head, or 0. */
    double length;
    /* The surface's area times the heat weight of the bone, and of its whole subtree. */
    double area, subtree_area;
    double radius;   /* The mean distance from the bone to the surface that it heats. */
    ost_vec3 centre; /* The centroid of the surface that the bone heats. */
    /* The nearest ancestor with another role, as a hand is to a finger; or -1. */
    int32_t base;
    bool on_jaw; /* The bone is a jaw, or descends from one. */
    int32_t depth, height, child_count;
    /* The bone's descendants are the bones after it and before this index. */
    int32_t subtree_end;
    int32_t first_segment, segment_count; /* The bone's range in the summaries' `segments`. */
} ost_bone_summary;

enum { OST_DOMINANT_BONES = 2 };

typedef struct {
    int32_t shell;
    double area;
    /* The length of the shell's open edges over the square root of its area. */
    double openness;
    /* The coefficient of variation of the distances from the shell's middle. */
    double spread;
    double contact; /* The fraction of the shell's area that has ties. */
    /* The bones with most of the shell's weight, or -1. */
    int32_t dominant_bones[OST_DOMINANT_BONES];
    double fractions[OST_DOMINANT_BONES];
} ost_shell_summary;

typedef struct {
    ost_bone_summary *bones;
    ost_segment *segments; /* The bones' segments, sorted by bone. */

    /* Only the shells that have samples are counted and summarised. */
    int32_t shell_count;
    ost_shell_summary *shells;
    int32_t *shell_of_sample;
    ost_pooling shell_samples; /* Averages over each shell's samples, by area. */
} ost_summaries;

OST_MUST_USE ost_status ost_summarize(const ost_proposal *proposal, const ost_sample *sample,
                                      ost_summaries *summaries, ost_memory *memory);

/* Returns the point of the bone that is nearest to `point`,
 * or the bone's head if it has no segment. */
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
