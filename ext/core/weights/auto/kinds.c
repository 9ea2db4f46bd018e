#include "weights/auto/kinds.h"

#include "base/groups.h"
#include "base/pool.h"
#include "geom/surface_point.h"

/* A shell wraps a bone if it subtends, at that bone, over this fraction of the largest solid angle
 * that any shell does. */
static const double WRAPPING = 0.25;
/* A wrapping shell is a garment if this fraction of its area lies over another wrapping shell. */
static const double COVERING = 0.7;
/* A part hangs if most of it is farther than this from the wrapping shells: 2 cm on a human. */
static const double DANGLING = 0.015;

enum { MOST_SAMPLES = 128 };

typedef struct {
    const ost_proposal *proposal;
    ost_groups nodes; /* The nodes, grouped by shell. */
} kinds_work;

/* Approximates the solid angle that the node subtends at the bone that owns it. */
static double angle_of(const ost_proposal *proposal, int32_t node)
{
    double distance = ost_max(proposal->owners[node].distance, 1e-6);
    return proposal->owners[node].hidden
               ? 0
               : ost_min(proposal->areas[node] / (distance * distance), 1);
}

/* Sets the proposal's `wraps`, in two passes over the shells: the first finds the largest solid
 * angle at each bone, and the second compares each shell with it. */
static ost_status find_wrapping(const kinds_work *job, ost_memory *memory)
{
    const ost_proposal *proposal = job->proposal;
    double *most = OST_TEMP(memory, double, proposal->bones->count);
    double *filled = OST_TEMP(memory, double, proposal->bones->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t step = 0; step < 2 * proposal->surface->shell_count; step++) {
        int32_t s = step % proposal->surface->shell_count;
        const int32_t *first = job->nodes.items + job->nodes.starts[s],
                      *last = job->nodes.items + job->nodes.starts[s + 1];
        for (const int32_t *n = first; n < last; n++)
            filled[proposal->owners[*n].bones[0]] += angle_of(proposal, *n);
        bool wraps = false;
        for (const int32_t *n = first; n < last; n++) {
            int32_t bone = proposal->owners[*n].bones[0];
            most[bone] = ost_max(most[bone], filled[bone]);
            wraps |= filled[bone] > WRAPPING * most[bone];
            filled[bone] = 0;
        }
        job->proposal->wraps[s] = wraps;
    }
    return OST_OK;
}

typedef struct {
    const int32_t *nodes;
    int64_t total, count;
} sample;

static sample sample_of(const kinds_work *job, int64_t shell)
{
    int64_t total = job->proposal->shells[shell].node_count;
    return (sample){job->nodes.items + job->nodes.starts[shell], total,
                    total < MOST_SAMPLES ? total : MOST_SAMPLES};
}

static int32_t node_at(sample from, int64_t i)
{
    return from.nodes[i * from.total / from.count];
}

/* Whether `test` holds on over `share` of the shell's area, judged on a sample of its nodes. Stops
 * as soon as the answer is certain. */
static bool mostly(const kinds_work *job, int64_t shell, double share,
                   bool (*test)(const kinds_work *job, int32_t node))
{
    const double *areas = job->proposal->areas;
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

/* Whether another wrapping shell lies between the node and the bone that owns it. */
static bool covers(const kinds_work *job, int32_t node)
{
    const ost_proposal *proposal = job->proposal;
    const ost_bvh *wrapping = &job->proposal->wrapping;
    ost_vec3 point = proposal->surface->points[node];
    ost_ray ray = {ost_nearest_on_bone(proposal->bones, proposal->owners[node].bones[0], point),
                   point, OST_ANY_GROUP, node, 1000};
    int32_t hit = ost_first_hit(wrapping, &ray).triangle;
    const int32_t *shells = proposal->surface->shell;
    return hit >= 0 && shells[wrapping->triangles[hit].v[0]] != shells[node];
}

static bool dangles(const kinds_work *job, int32_t node)
{
    return !ost_is_near(&job->proposal->wrapping, job->proposal->surface->points[node], DANGLING);
}

static void classify_shells(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const kinds_work *job = context;
    for (int64_t s = begin; s < end; s++) {
        uint8_t *kind = &job->proposal->kinds[s];
        if (job->proposal->chosen[s])
            continue;
        if (job->proposal->wrapping.triangle_count == 0)
            *kind = OST_KIND_SKIN;
        else if (job->proposal->wraps[s])
            *kind = mostly(job, s, COVERING, covers) ? OST_KIND_FOLLOWS : OST_KIND_SKIN;
        else
            *kind = mostly(job, s, 0.5, dangles) ? OST_KIND_HANGS : OST_KIND_FOLLOWS;
    }
}

ost_status ost_classify_shells(ost_proposal *proposal, ost_memory *memory)
{
    const ost_surface *surface = proposal->surface;
    kinds_work job = {.proposal = proposal};
    proposal->wraps = OST_KEEP(memory, bool, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    if (surface->shell_count > 1) {
        OST_TRY(ost_group_by_key(surface->shell, NULL, surface->node_count, surface->shell_count,
                                 &job.nodes, memory));
        OST_TRY(find_wrapping(&job, memory));
        OST_TRY(ost_build_shell_bvh(surface, proposal->wraps, &proposal->wrapping, memory));
    }
    ost_loop_run(&(ost_loop){.body = classify_shells,
                             .context = &job,
                             .count = surface->shell_count,
                             .grain = 1 + surface->shell_count / 64});
    return OST_OK;
}
