#include "weights/auto/outside.h"

static const double NEAR_ENOUGH = 0.1;
/* A point is enclosed if the surface blocks this fraction of the rays from it. Half is enough,
 * since meshes have holes and clothes are open. */
static const double ENCLOSED = 0.5;
enum { SAMPLES = 5 };

/* Returns the distance from the segment to the surface, or 0 if any sample of the segment is
 * enclosed by the surface or near it. */
static double gap_to(const ost_visibility *visibility, const ost_segment *segment)
{
    double gap = INFINITY;
    for (int i = 0; i < SAMPLES; i++) {
        ost_vec3 point = ost_lerp(segment->start, segment->end, (double)i / (SAMPLES - 1));
        if (ost_is_near(&visibility->surface, point, NEAR_ENOUGH) ||
            ost_enclosure(&visibility->surface, point) >= ENCLOSED)
            return 0;
        gap = ost_min(gap, ost_nearest_point(&visibility->surface, point).distance);
    }
    return gap;
}

ost_status ost_measure_outside(const ost_visibility *visibility, const ost_bones *bones,
                               const ost_ownership *owners, const double *areas, int32_t node_count,
                               double *distance, ost_memory *memory)
{
    double *owned = OST_TEMP(memory, double, bones->count);
    double *gaps = OST_TEMP(memory, double, bones->count);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t n = 0; n < node_count; n++)
        owned[owners[n].bones[0]] += areas[n];
    for (int32_t b = 0; b < bones->count; b++)
        gaps[b] = INFINITY;
    for (int32_t s = 0; s < bones->segment_count; s++) {
        int32_t b = bones->segments[s].bone;
        if (owned[b] > 0 && gaps[b] > 0)
            gaps[b] = ost_min(gaps[b], gap_to(visibility, &bones->segments[s]));
    }

    double balance = 0, least = INFINITY;
    for (int32_t b = 0; b < bones->count; b++) {
        balance += gaps[b] > 0 ? owned[b] : -owned[b];
        if (gaps[b] > 0)
            least = ost_min(least, gaps[b]);
    }
    *distance = balance > 0 ? least : 0;
    return OST_OK;
}
