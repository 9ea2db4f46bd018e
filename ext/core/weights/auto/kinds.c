#include "weights/auto/kinds.h"

#include "base/pool.h"
#include "geom/surface_point.h"

/* A shell wraps a bone if it fills this share of what the best shell fills of the bone's view. */
static const double WRAPPING = 0.25;
/* It is a garment if this much of it lies over another that wraps. */
static const double COVERING = 0.7;
/* A part hangs if most of it is farther than this from those: 2 cm on a human. */
static const double DANGLING = 0.015;

/* A small part is set in the body if this share of its ways out are barred. */
static const double ENCLOSED = 0.7;
/* A ball faces all ways alike, and its radius varies by less than this factor. */
static const double BALL_FLATNESS = 0.42, BALL_RADII = 1.3;

enum { MOST_SAMPLES = 256 };

typedef struct {
    const ost_owned_surface *owned;
    ost_shell_kinds *result;
    ost_groups nodes; /* By shell. */
} sorting;

/* About the solid angle that the node fills, as its bone sees it. */
static double angle_of(const ost_owned_surface *owned, int32_t node)
{
    double distance = ost_max(owned->owners[node].distance, 1e-6);
    return owned->owners[node].hidden ? 0 : ost_min(owned->areas[node] / (distance * distance), 1);
}

/* Goes through the shells twice: for the most that any fills of each bone's view, then to compare.
 */
static ost_status find_wrapping(const sorting *job, ost_memory *memory)
{
    const ost_owned_surface *owned = job->owned;
    double *most = OST_TEMP(memory, double, owned->bones->count);
    double *filled = OST_TEMP(memory, double, owned->bones->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t step = 0; step < 2 * owned->surface->shell_count; step++) {
        int32_t s = step % owned->surface->shell_count;
        const int32_t *first = job->nodes.items + job->nodes.starts[s],
                      *last = job->nodes.items + job->nodes.starts[s + 1];
        for (const int32_t *n = first; n < last; n++)
            filled[owned->owners[*n].bones[0]] += angle_of(owned, *n);
        bool wraps = false;
        for (const int32_t *n = first; n < last; n++) {
            int32_t bone = owned->owners[*n].bones[0];
            most[bone] = ost_max(most[bone], filled[bone]);
            wraps |= filled[bone] > WRAPPING * most[bone];
            filled[bone] = 0;
        }
        job->result->wraps[s] = wraps;
    }
    return OST_OK;
}

typedef struct {
    const int32_t *nodes;
    int64_t total, count;
} sample;

static sample sample_of(const sorting *job, int64_t shell)
{
    int64_t total = job->result->shells[shell].node_count;
    return (sample){job->nodes.items + job->nodes.starts[shell], total,
                    total < MOST_SAMPLES ? total : MOST_SAMPLES};
}

static int32_t node_at(sample from, int64_t i)
{
    return from.nodes[i * from.total / from.count];
}

/* Whether the test holds for over that share of the shell's area. It stops once that is settled. */
static bool mostly(const sorting *job, int64_t shell, double share,
                   bool (*test)(const sorting *job, int32_t node))
{
    const double *areas = job->owned->areas;
    sample from = sample_of(job, shell);
    double total = 0, passed = 0, failed = 0;
    for (int64_t i = 0; i < from.count; i++)
        total += areas[node_at(from, i)];
    for (int64_t i = 0; i < from.count && passed <= share * total && failed <= (1 - share) * total;
         i++) {
        int32_t n = node_at(from, i);
        *(test(job, n) ? &passed : &failed) += areas[n];
    }
    return passed > share * total;
}

/* Whether another shell that wraps lies between it and its bone. */
static bool covers(const sorting *job, int32_t node)
{
    const ost_owned_surface *owned = job->owned;
    const ost_bvh *wrapping = &job->result->wrapping;
    ost_vec3 point = owned->surface->points[node];
    ost_ray ray = {ost_nearest_on_bone(owned->bones, owned->owners[node].bones[0], point), point,
                   OST_ANY_GROUP, node, 1000};
    int32_t hit = ost_first_hit(wrapping, &ray).triangle;
    const int32_t *shells = owned->surface->shell;
    return hit >= 0 && shells[wrapping->triangles[hit].v[0]] != shells[node];
}

static bool dangles(const sorting *job, int32_t node)
{
    return !ost_is_near(&job->result->wrapping, job->owned->surface->points[node], DANGLING);
}

static bool is_ball_around(const sorting *job, int64_t shell, ost_vec3 centre)
{
    const ost_shell *shape = &job->result->shells[shell];
    if (ost_distance(centre, shape->middle) > shape->radius || ost_flatness(shape) > BALL_FLATNESS)
        return false;
    sample from = sample_of(job, shell);
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < from.count; i++) {
        double radius = ost_distance(centre, job->owned->surface->points[node_at(from, i)]);
        least = ost_min(least, radius), most = ost_max(most, radius);
    }
    return most < BALL_RADII * least;
}

/* An eyeball turns with the end bone at its centre. A tooth goes with the owner of its gum, even
 * where the heat of the other jaw reaches that. */
static int32_t holder_of(const sorting *job, int64_t shell)
{
    const ost_bones *bones = job->owned->bones;
    const ost_shell *shape = &job->result->shells[shell];
    if (2 * shape->radius > OST_SMALL_SHELL)
        return -1;
    for (int32_t s = 0; s < bones->segment_count; s++) {
        int32_t bone = bones->segments[s].bone;
        bool is_end = bone + 1 == bones->count || bones->parent[bone + 1] != bone;
        if (is_end && is_ball_around(job, shell, bones->segments[s].start))
            return bones->joint[bone];
    }
    if (job->result->wraps[shell] || !ost_is_solid(shape) ||
        ost_enclosure(&job->result->wrapping, shape->middle) < ENCLOSED)
        return -1;
    ost_surface_point seat = ost_nearest_surface_point(&job->result->wrapping, shape->middle);
    int corner = seat.barycentric[1] > seat.barycentric[0];
    corner = seat.barycentric[2] > seat.barycentric[corner] ? 2 : corner;
    const ost_ownership *owner = &job->owned->owners[seat.triangle.v[corner]];
    return owner->hidden ? -1 : bones->joint[owner->bones[0]];
}

static void sort_shells(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const sorting *job = context;
    for (int64_t s = begin; s < end; s++) {
        uint8_t *kind = &job->result->kinds[s];
        job->result->holders[s] = job->result->wrapping.triangle_count > 0 ? holder_of(job, s) : -1;
        if (job->result->chosen[s])
            continue;
        if (job->result->wrapping.triangle_count == 0)
            *kind = OST_KIND_SKIN;
        else if (job->result->wraps[s])
            *kind = mostly(job, s, COVERING, covers) ? OST_KIND_FOLLOWS : OST_KIND_SKIN;
        else
            *kind = mostly(job, s, 0.5, dangles) ? OST_KIND_HANGS : OST_KIND_FOLLOWS;
    }
}

ost_status ost_sort_shells(const ost_owned_surface *owned, ost_shell_kinds *kinds,
                           ost_memory *memory)
{
    const ost_surface *surface = owned->surface;
    sorting job = {.owned = owned, .result = kinds};
    kinds->chosen = OST_KEEP(memory, bool, surface->shell_count);
    kinds->wraps = OST_KEEP(memory, bool, surface->shell_count);
    kinds->holders = OST_KEEP(memory, int32_t, surface->shell_count);
    OST_TRY(ost_measure_shells(surface, &kinds->shells, memory));
    for (int32_t s = 0; s < surface->shell_count; s++)
        kinds->chosen[s] = kinds->kinds[s] != OST_KIND_AUTOMATIC;
    if (surface->shell_count > 1) {
        OST_TRY(ost_group_by_key(surface->shell, NULL, surface->node_count, surface->shell_count,
                                 &job.nodes, memory));
        OST_TRY(find_wrapping(&job, memory));
        OST_TRY(ost_build_shell_bvh(surface, kinds->wraps, &kinds->wrapping, memory));
    }
    ost_loop_run(&(ost_loop){.body = sort_shells,
                             .context = &job,
                             .count = surface->shell_count,
                             .grain = 1 + surface->shell_count / 64});
    return OST_OK;
}
