#include "weights/auto/bone_fit.h"

/* A point is outside the mesh if the surface blocks less than ENCLOSED of the rays from it, and is
 * farther from it than GRAZING times the segment's length.
 * A bone inside a fin meets neither test. */
static const double ENCLOSED = 0.7, GRAZING = 0.02;
enum { POINTS = 5 };

/* An end segment runs to the centroid of its bone's surface, and half as far again. */
static const double THROUGH = 1.5;
/* Scales the area of a node from which no bone is visible. */
static const double HIDDEN_AREA = 0.2;

enum { MOST_SAMPLES = 4096, ROUNDS = 2 };

static int count_outside(const ost_visibility *visibility, const ost_segment *segment)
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

void ost_collapse_outside_roots(const ost_visibility *visibility, const ost_bones *bones)
{
    for (int32_t bone = 0; bone < bones->count; bone++) {
        int64_t balance = 0;
        for (int32_t s = 0; bones->parent[bone] < 0 && s < bones->segment_count; s++) {
            if (bones->segments[s].bone == bone && bones->segments[s].guess == OST_SEGMENT_ROOT)
                balance += 2 * count_outside(visibility, &bones->segments[s]) - POINTS;
        }
        for (int32_t s = 0; balance > 0 && s < bones->segment_count; s++) {
            if (bones->segments[s].bone == bone)
                bones->segments[s].end = bones->segments[s].start;
        }
    }
}

/* The area of the nodes that a bone owns, and the area-weighted sum of their positions. */
typedef struct {
    double area;
    ost_vec3 position;
} owned_surface;

static void sum_owned_surface(const ost_surface *surface, const int32_t *nodes, int32_t count,
                              const double *areas, const ost_ownership *owners, owned_surface *sums)
{
    for (int32_t i = 0; i < count; i++) {
        const ost_ownership *owner = &owners[nodes[i]];
        for (int k = 0; k < OST_MOST_OWNERS && owner->fractions[k] > 0; k++) {
            double area = areas[nodes[i]] * owner->fractions[k] * (owner->hidden ? HIDDEN_AREA : 1);
            owned_surface *sum = &sums[owner->bones[k]];
            *sum = (owned_surface){sum->area + area,
                                   ost_add_scaled(sum->position, surface->points[nodes[i]], area)};
        }
    }
}

/* Aims an end segment through its bone's surface. A joint at the very tip of a finger owns only the
 * surface behind it, so a segment that would reverse keeps `initial_axis`. */
static void aim_end(ost_segment *segment, const owned_surface *sums, ost_vec3 initial_axis)
{
    ost_vec3 axis =
        ost_scale(ost_sub(ost_scale(sums->position, 1 / sums->area), segment->start), THROUGH);
    bool turns_back = segment->guess == OST_SEGMENT_END && ost_dot(axis, initial_axis) < 0;
    segment->end = ost_add(segment->start, turns_back ? initial_axis : axis);
}

/* Picks a stratified sample of nodes, with golden-ratio offsets that do not alias with the rows of
 * a regular mesh. Lists nearby nodes together, which speeds up the search for owners. */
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
    return segment->guess == OST_SEGMENT_END || segment->guess == OST_SEGMENT_FREE;
}

ost_status ost_fit_bones(const ost_owner_search *search, const double *areas, ost_ownership *owners,
                         ost_memory *memory)
{
    const ost_bones *bones = search->bones;
    int32_t *nodes = OST_TEMP(memory, int32_t, MOST_SAMPLES);
    bool *chosen = OST_TEMP(memory, bool, search->surface->node_count);
    ost_vec3 *initial_axis = OST_TEMP(memory, ost_vec3, bones->segment_count);
    owned_surface *sums = OST_TEMP(memory, owned_surface, ROUNDS * (int64_t)bones->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    int32_t count = choose_samples(search, chosen, nodes);
    bool any = false;
    for (int32_t s = 0; s < bones->segment_count; s++) {
        initial_axis[s] = ost_sub(bones->segments[s].end, bones->segments[s].start);
        any |= is_guessed_end(&bones->segments[s]);
    }
    for (int round = 0; any && round < ROUNDS; round++, sums += bones->count) {
        OST_TRY(ost_find_owners(search, nodes, count, owners, &(ost_progress){0}, memory));
        sum_owned_surface(search->surface, nodes, count, areas, owners, sums);
        for (int32_t s = 0; s < bones->segment_count; s++) {
            ost_segment *segment = &bones->segments[s];
            if (is_guessed_end(segment) && sums[segment->bone].area > 0)
                aim_end(segment, &sums[segment->bone], initial_axis[s]);
        }
    }
    return OST_OK;
}
