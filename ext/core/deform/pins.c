#include "deform/pins.h"

#include "base/groups.h"
#include "base/pool.h"
#include "geom/bvh.h"
#include "geom/shells.h"

/* A node may be pinned if its bone is this much nearer than the next, or if it lies beside the
 * bone's middle. That leaves room to bend around the joints. */
static const double CLEARLY_NEARER = 0.6, MIDDLE = 0.2;
/* Of those, in each stretch of the bone, the nearest and all within this many times as far are. */
static const double REACH = 1.5;
enum { STRETCHES = 5 };
/* A bone holds each shell that has this much of the area that its main shell has near it. */
static const double LEAST_SHARE = 0.25;
static const double TOUCHING = 1e-3, LEAST_FLATNESS = 0.999;

typedef struct {
    double distance;
    int stretch; /* -1 if it may not be pinned. */
} claim;

typedef struct {
    double area, nearest[STRETCHES];
    bool touched;
} shell_claim;

typedef struct {
    const ost_surface *surface;
    const ost_skeleton *skeleton;
    ost_vec3 depth; /* Across flat art, where it is left out so that layers agree. Else zero. */
    ost_vec3 *points, *heads, *tails;
    int32_t *nearest; /* By node: a joint. */
    claim *claims;
    double *areas;
    shell_claim *shells;
    int32_t *holder;
} pinning;

static ost_status find_depth(pinning *job, ost_memory *memory)
{
    ost_shell *shells, all = {0};
    OST_TRY(ost_measure_shells(job->surface, &shells, memory));
    for (int32_t s = 0; s < job->surface->shell_count; s++) {
        all.area += shells[s].area;
        all.facing = ost_mat3_add(&all.facing, &shells[s].facing, 1);
    }
    ost_vec3 longest =
        ost_length(all.facing.x) > ost_length(all.facing.y) ? all.facing.x : all.facing.y;
    longest = ost_length(longest) > ost_length(all.facing.z) ? longest : all.facing.z;
    job->depth = ost_scale(ost_normalize(longest), ost_flatness(&all) > LEAST_FLATNESS);
    return OST_OK;
}

static void flatten(const pinning *job)
{
    const ost_surface *surface = job->surface;
    for (int32_t n = 0; n < surface->node_count; n++)
        job->points[n] = ost_reject(surface->points[n], job->depth);
    for (int32_t j = 0; j < job->skeleton->count; j++) {
        job->heads[j] =
            ost_reject(ost_to_surface_frame(surface, job->skeleton->heads[j]), job->depth);
        job->tails[j] =
            ost_reject(ost_to_surface_frame(surface, job->skeleton->tails[j]), job->depth);
    }
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        double area = ost_length(ost_triangle_area_vector(surface->points, surface->triangles[t]));
        for (int k = 0; k < 3; k++)
            job->areas[surface->triangles[t].v[k]] += area;
    }
}

static double distance_to(const pinning *job, int32_t joint, ost_vec3 point)
{
    return ost_distance(point, ost_nearest_on_segment(point, job->heads[joint], job->tails[joint]));
}

static void claim_nodes(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const pinning *job = context;
    for (int64_t n = begin; n < end; n++) {
        double least = INFINITY, next = INFINITY;
        int32_t joint = 0;
        for (int32_t j = 0; j < job->skeleton->count; j++) {
            double distance =
                job->skeleton->deform[j] ? distance_to(job, j, job->points[n]) : INFINITY;
            next = ost_min(next, ost_max(least, distance));
            if (distance < least)
                least = distance, joint = j;
        }
        ost_vec3 along = ost_sub(job->tails[joint], job->heads[joint]);
        double t = ost_dot(ost_sub(job->points[n], job->heads[joint]), along) /
                   ost_max(ost_dot(along, along), 1e-200);
        bool eligible = least < CLEARLY_NEARER * next || fabs(t - 0.5) < MIDDLE + 1e-9;
        job->nearest[n] = joint;
        job->claims[n] = (claim){
            least, eligible ? (int)ost_clamp(t * (double)STRETCHES + 1e-6, 0, STRETCHES - 1) : -1};
    }
}

/* A bone that passes through an eye should not hold it, so only flat art counts for bones. */
static bool mark_touched(const pinning *job, int32_t joint)
{
    const ost_surface *surface = job->surface;
    ost_vec3 head = job->heads[joint], tail = job->tails[joint], middle = ost_lerp(head, tail, 0.5);
    bool flat = ost_length(job->depth) > 0, any = false;
    if (!flat && ost_distance(head, tail) > TOUCHING)
        return false;
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        const int32_t *v = surface->triangles[t].v;
        const ost_vec3 *points = job->points;
        double span =
            ost_distance(points[v[0]], points[v[1]]) + ost_distance(points[v[0]], points[v[2]]);
        if (ost_distance(points[v[0]], middle) < span + TOUCHING &&
            ost_distance(ost_nearest_on_triangle(points, surface->triangles[t], middle), middle) <
                TOUCHING)
            any = job->shells[surface->shell[v[0]]].touched = true;
    }
    return any && flat;
}

/* Returns whether it pinned any. */
static bool pin_joint(const pinning *job, int32_t joint, const int32_t *nodes, int32_t count)
{
    const int32_t *shell = job->surface->shell;
    for (int32_t s = 0; s < job->surface->shell_count; s++)
        job->shells[s] =
            (shell_claim){0, {INFINITY, INFINITY, INFINITY, INFINITY, INFINITY}, false};
    bool only_touched = mark_touched(job, joint), any = false;
    double most = 0;
    for (int32_t i = 0; i < count; i++) {
        shell_claim *on = &job->shells[shell[nodes[i]]];
        claim own = job->claims[nodes[i]];
        most = ost_max(most, on->area += job->areas[nodes[i]]);
        if (own.stretch >= 0)
            on->nearest[own.stretch] = ost_min(on->nearest[own.stretch], own.distance);
    }
    for (int32_t i = 0; i < count; i++) {
        const shell_claim *on = &job->shells[shell[nodes[i]]];
        claim own = job->claims[nodes[i]];
        bool held = on->touched || (!only_touched && on->area >= LEAST_SHARE * most);
        if (held && own.stretch >= 0 && job->holder[nodes[i]] == OST_UNPINNED &&
            own.distance <= REACH * on->nearest[own.stretch] + 1e-9)
            job->holder[nodes[i]] = joint, any = true;
    }
    return any;
}

static void pin_nearest(const pinning *job, int32_t joint)
{
    ost_vec3 middle = ost_lerp(job->heads[joint], job->tails[joint], 0.5);
    int32_t best = -1;
    double least = INFINITY;
    for (int32_t n = 0; n < job->surface->node_count; n++) {
        if (job->holder[n] == OST_UNPINNED && ost_distance(job->points[n], middle) < least)
            least = ost_distance(job->points[n], middle), best = n;
    }
    if (best >= 0 &&
        distance_to(job, joint, job->points[best]) <= REACH * job->claims[best].distance)
        job->holder[best] = joint;
}

ost_status ost_pin_joints(const ost_surface *surface, const ost_skeleton *skeleton, int32_t *holder,
                          ost_memory *memory)
{
    int32_t count = surface->node_count;
    bool *has_pins = OST_TEMP(memory, bool, skeleton->count);
    pinning job = {
        .surface = surface,
        .skeleton = skeleton,
        .points = OST_TEMP(memory, ost_vec3, count),
        .heads = OST_TEMP(memory, ost_vec3, skeleton->count),
        .tails = OST_TEMP(memory, ost_vec3, skeleton->count),
        .nearest = OST_TEMP(memory, int32_t, count),
        .claims = OST_TEMP(memory, claim, count),
        .areas = OST_TEMP(memory, double, count),
        .shells = OST_TEMP(memory, shell_claim, surface->shell_count),
        .holder = holder,
    };
    OST_TRY(find_depth(&job, memory));
    flatten(&job);
    ost_loop_run(&(ost_loop){.body = claim_nodes, .context = &job, .count = count, .grain = 1024});
    ost_groups cells;
    OST_TRY(ost_group_by_key(job.nearest, NULL, count, skeleton->count, &cells, memory));

    for (int32_t n = 0; n < count; n++) {
        if (holder[n] != OST_UNPINNED)
            has_pins[holder[n]] = true;
    }
    for (int32_t j = 0; j < skeleton->count; j++) {
        has_pins[j] = has_pins[j] || !skeleton->deform[j] ||
                      pin_joint(&job, j, cells.items + cells.starts[j],
                                cells.starts[j + 1] - cells.starts[j]);
    }
    for (int32_t j = 0; j < skeleton->count; j++) {
        if (!has_pins[j])
            pin_nearest(&job, j);
    }
    return OST_OK;
}

int32_t ost_nearest_joint(const ost_surface *surface, const ost_skeleton *skeleton, ost_vec3 point)
{
    int32_t nearest = 0;
    double least = INFINITY;
    for (int32_t j = 0; j < skeleton->count; j++) {
        ost_vec3 on_bone =
            ost_nearest_on_segment(point, ost_to_surface_frame(surface, skeleton->heads[j]),
                                   ost_to_surface_frame(surface, skeleton->tails[j]));
        if (skeleton->deform[j] && ost_distance(on_bone, point) < least)
            least = ost_distance(on_bone, point), nearest = j;
    }
    return nearest;
}
