#include "weights/auto/bone_fit.h"

/* A point is in open air if less than this share of its ways out are barred, and it is farther
 * from the surface than this share of its segment: a bone in a fin is neither. */
static const double ENCLOSED = 0.7, GRAZING = 0.02;
enum { POINTS = 5 };

/* An end runs to the middle of its surface, and half as far again. */
static const double THROUGH = 1.5;
static const double HIDDEN_AREA = 0.2; /* What a node that sees no bone counts for. */

enum { MOST_SAMPLES = 4096, ROUNDS = 2 };

static int count_in_open_air(const ost_visibility *visibility, const ost_segment *segment)
{
    int count = 0;
    for (int i = 0; i < POINTS; i++) {
        ost_vec3 point = ost_lerp(segment->start, segment->end, (i + 0.5) / (double)POINTS);
        count += ost_enclosure(&visibility->surface, point) < ENCLOSED &&
                 ost_nearest_point(&visibility->surface, point).distance >
                     GRAZING * ost_distance(segment->start, segment->end);
    }
    return count;
}

void ost_withdraw_roots(const ost_visibility *visibility, const ost_bones *bones)
{
    for (int32_t bone = 0; bone < bones->count; bone++) {
        int64_t balance = 0;
        for (int32_t s = 0; bones->parent[bone] < 0 && s < bones->segment_count; s++) {
            if (bones->segments[s].bone == bone && bones->segments[s].doubt == OST_SEGMENT_ROOT)
                balance += 2 * count_in_open_air(visibility, &bones->segments[s]) - POINTS;
        }
        for (int32_t s = 0; balance > 0 && s < bones->segment_count; s++) {
            if (bones->segments[s].bone == bone)
                bones->segments[s].end = bones->segments[s].start;
        }
    }
}

/* Sums, by area, over the nodes that a bone owns. */
typedef struct {
    double area;
    ost_vec3 place;
} owned_surface;

static void add_up(const ost_surface *surface, const int32_t *nodes, int32_t count,
                   const double *areas, const ost_ownership *owners, owned_surface *held)
{
    for (int32_t i = 0; i < count; i++) {
        const ost_ownership *owner = &owners[nodes[i]];
        for (int k = 0; k < OST_MOST_OWNERS && owner->shares[k] > 0; k++) {
            double area = areas[nodes[i]] * owner->shares[k] * (owner->hidden ? HIDDEN_AREA : 1);
            owned_surface *sum = &held[owner->bones[k]];
            *sum = (owned_surface){sum->area + area,
                                   ost_add_scaled(sum->place, surface->points[nodes[i]], area)};
        }
    }
}

/* A joint at the very tip of a finger owns only what is behind it, and must not turn back. */
static void aim_end(ost_segment *segment, const owned_surface *held, ost_vec3 onward)
{
    ost_vec3 way =
        ost_scale(ost_sub(ost_scale(held->place, 1 / held->area), segment->start), THROUGH);
    bool turns_back = segment->doubt == OST_SEGMENT_END && ost_dot(way, onward) < 0;
    segment->end = ost_add(segment->start, turns_back ? onward : way);
}

/* Steps of the golden ratio do not fall in with the rows of a regular mesh. They are listed with
 * neighbours together, which the search is faster for. */
static int32_t choose_samples(const ost_owner_search *search, bool *chosen, int32_t *nodes)
{
    int32_t node_count = search->surface->node_count, listed = 0;
    int32_t count = node_count < MOST_SAMPLES ? node_count : MOST_SAMPLES;
    for (int64_t i = 0; i < count; i++) {
        int64_t first = i * node_count / count, room = (i + 1) * node_count / count - first;
        double turns = (double)i * 0.6180339887;
        chosen[first + (int64_t)((turns - (double)(int64_t)turns) * (double)room)] = true;
    }
    for (int32_t i = 0; i < node_count; i++) {
        if (chosen[search->nodes[i]])
            nodes[listed++] = search->nodes[i];
    }
    return listed;
}

static bool is_guessed_end(const ost_segment *segment)
{
    return segment->doubt == OST_SEGMENT_END || segment->doubt == OST_SEGMENT_FREE;
}

ost_status ost_fit_bones(const ost_owner_search *search, const double *areas, ost_ownership *owners,
                         ost_memory *memory)
{
    const ost_bones *bones = search->bones;
    int32_t *nodes = OST_TEMP(memory, int32_t, MOST_SAMPLES);
    bool *chosen = OST_TEMP(memory, bool, search->surface->node_count);
    ost_vec3 *onward = OST_TEMP(memory, ost_vec3, bones->segment_count);
    owned_surface *held = OST_TEMP(memory, owned_surface, ROUNDS * (int64_t)bones->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    int32_t count = choose_samples(search, chosen, nodes);
    bool any = false;
    for (int32_t s = 0; s < bones->segment_count; s++) {
        onward[s] = ost_sub(bones->segments[s].end, bones->segments[s].start);
        any |= is_guessed_end(&bones->segments[s]);
    }
    for (int round = 0; any && round < ROUNDS; round++, held += bones->count) {
        OST_TRY(ost_find_owners(search, nodes, count, owners, &(ost_progress){0}, memory));
        add_up(search->surface, nodes, count, areas, owners, held);
        for (int32_t s = 0; s < bones->segment_count; s++) {
            ost_segment *segment = &bones->segments[s];
            if (is_guessed_end(segment) && held[segment->bone].area > 0)
                aim_end(segment, &held[segment->bone], onward[s]);
        }
    }
    return OST_OK;
}
