#include "weights/auto/crowding.h"

/* Fewer bones than this are not worth a solve on every node, which is several times slower. */
enum { LEAST_MISSED_BONES = 4 };

typedef struct {
    const ost_surface *dense;
    const ost_coarse *coarse;
    const ost_bones *bones;
} crowding_work;

static int32_t nearest_cluster(const ost_surface *coarse, const ost_segment *segment)
{
    ost_vec3 middle = ost_scale(ost_add(segment->start, segment->end), 0.5);
    int32_t nearest = 0;
    double least = INFINITY;
    for (int32_t c = 0; c < coarse->node_count; c++) {
        ost_vec3 offset = ost_sub(coarse->points[c], middle);
        if (ost_dot(offset, offset) < least)
            least = ost_dot(offset, offset), nearest = c;
    }
    return nearest;
}

static bool is_nearest_bone(const crowding_work *job, int32_t bone, int32_t node)
{
    return ost_nearest_bone(job->bones, NULL, job->dense->points[node]) == bone;
}

/* Whether the segment's bone is the nearest to some dense node around it, but to no seed. A bone
 * that is nearest to a seed and does not own it is hidden or locked, which no density mends. */
static bool is_missed(const crowding_work *job, const ost_segment *segment)
{
    const ost_groups *neighbours = &job->coarse->neighbours, *members = &job->coarse->members;
    int32_t centre = nearest_cluster(&job->coarse->surface, segment);
    int32_t first = neighbours->starts[centre], end = neighbours->starts[centre + 1];
    bool missed = false;
    for (int32_t i = first; i <= end; i++) {
        int32_t cluster = i < end ? neighbours->items[i] : centre;
        if (is_nearest_bone(job, segment->bone, job->coarse->seed[cluster]))
            return false;
        for (int32_t k = members->starts[cluster]; !missed && k < members->starts[cluster + 1]; k++)
            missed = is_nearest_bone(job, segment->bone, members->items[k]);
    }
    return missed;
}

ost_status ost_find_crowding(const ost_surface *dense, const ost_coarse *coarse,
                             const ost_proposal *proposal, bool *crowded, ost_memory *memory)
{
    const ost_bones *bones = proposal->bones;
    /* By bone: it owns a node, or has been counted as missed. */
    bool *settled = OST_TEMP(memory, bool, bones->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t c = 0; c < coarse->surface.node_count; c++) {
        const ost_ownership *owner = &proposal->owners[c];
        for (int k = 0; k < OST_MOST_OWNERS; k++) {
            if (owner->fractions[k] > 0)
                settled[owner->bones[k]] = true;
        }
    }
    crowding_work job = {dense, coarse, bones};
    int32_t missed = 0;
    for (int32_t s = 0; s < bones->segment_count && missed < LEAST_MISSED_BONES; s++) {
        const ost_segment *segment = &bones->segments[s];
        if (!settled[segment->bone] && is_missed(&job, segment))
            settled[segment->bone] = true, missed++;
    }
    *crowded = missed == LEAST_MISSED_BONES;
    return OST_OK;
}
