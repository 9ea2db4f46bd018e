#include "deform/pins.h"

#include "base/groups.h"
#include "base/pool.h"
#include "geom/bvh.h"
#include "geom/shells.h"

/* A node is a candidate for its nearest bone if it is under CLEARLY_NEARER times as far from that
 * bone as from the next, or if it lies beside the bone within MIDDLE bone lengths of the midpoint.
 * That rule leaves the surface around the joints free to bend. */
static const double CLEARLY_NEARER = 0.6, MIDDLE = 0.2;
/* Each bone is cut into SEGMENTS. A segment pins its nearest candidate, and all candidates within
 * REACH times that distance. */
static const double REACH = 1.5;
enum { SEGMENTS = 5 };
/* A bone pins each shell whose area in the bone's Voronoi cell is at least this fraction of the
 * largest shell's area there. */
static const double MIN_AREA_FRACTION = 0.25;
static const double TOUCHING = 1e-3, MIN_FLATNESS = 0.999;

typedef struct {
    double distance;
    int segment; /* The segment of the nearest bone, or -1 if the node may not be pinned. */
} candidate;

typedef struct {
    double area, nearest[SEGMENTS];
    bool touched;
} shell_in_cell;

typedef struct {
    const ost_surface *surface;
    const ost_skeleton *skeleton;
    /* The normal of flat art, and otherwise zero. Distances ignore this direction, so that all the
     * layers get the same pins. */
    ost_vec3 art_normal;
    ost_vec3 *points, *heads, *tails;
    int32_t *nearest; /* By node: the joint whose bone is nearest. */
    candidate *candidates;
    double *areas;
    shell_in_cell *shells;
    int32_t *pinned_joint;
} pins_work;

static ost_status find_art_normal(pins_work *work, ost_memory *memory)
{
    ost_shell *shells, all = {0};
    OST_TRY(ost_measure_shells(work->surface, &shells, memory));
    for (int32_t s = 0; s < work->surface->shell_count; s++) {
        all.area += shells[s].area;
        all.facing = ost_mat3_add(&all.facing, &shells[s].facing, 1);
    }
    ost_vec3 longest =
        ost_length(all.facing.x) > ost_length(all.facing.y) ? all.facing.x : all.facing.y;
    longest = ost_length(longest) > ost_length(all.facing.z) ? longest : all.facing.z;
    work->art_normal = ost_scale(ost_normalize(longest), ost_flatness(&all) > MIN_FLATNESS);
    return OST_OK;
}

static void flatten(const pins_work *work)
{
    const ost_surface *surface = work->surface;
    for (int32_t n = 0; n < surface->node_count; n++)
        work->points[n] = ost_reject(surface->points[n], work->art_normal);
    for (int32_t j = 0; j < work->skeleton->count; j++) {
        work->heads[j] =
            ost_reject(ost_to_surface_frame(surface, work->skeleton->heads[j]), work->art_normal);
        work->tails[j] =
            ost_reject(ost_to_surface_frame(surface, work->skeleton->tails[j]), work->art_normal);
    }
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        double area = ost_length(ost_triangle_area_vector(surface->points, surface->triangles[t]));
        for (int k = 0; k < 3; k++)
            work->areas[surface->triangles[t].v[k]] += area;
    }
}

static double distance_to(const pins_work *work, int32_t joint, ost_vec3 point)
{
    return ost_distance(point,
                        ost_nearest_on_segment(point, work->heads[joint], work->tails[joint]));
}

static void find_candidates(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const pins_work *work = context;
    for (int64_t n = begin; n < end; n++) {
        double least = INFINITY, next = INFINITY;
        int32_t joint = 0;
        for (int32_t j = 0; j < work->skeleton->count; j++) {
            double distance =
                work->skeleton->deform[j] ? distance_to(work, j, work->points[n]) : INFINITY;
            next = ost_min(next, ost_max(least, distance));
            if (distance < least)
                least = distance, joint = j;
        }
        ost_vec3 along = ost_sub(work->tails[joint], work->heads[joint]);
        double t = ost_dot(ost_sub(work->points[n], work->heads[joint]), along) /
                   ost_max(ost_dot(along, along), 1e-200);
        bool eligible = least < CLEARLY_NEARER * next || fabs(t - 0.5) < MIDDLE + 1e-9;
        work->nearest[n] = joint;
        work->candidates[n] = (candidate){
            least, eligible ? (int)ost_clamp(t * (double)SEGMENTS + 1e-6, 0, SEGMENTS - 1) : -1};
    }
}

/* Marks the shells that touch the joint's midpoint, and returns whether the joint may pin only
 * those shells. A joint with a length marks shells only on flat art, because a bone that passes
 * through an eye should not pin the eye. */
static bool mark_touched(const pins_work *work, int32_t joint)
{
    const ost_surface *surface = work->surface;
    ost_vec3 head = work->heads[joint], tail = work->tails[joint],
             middle = ost_lerp(head, tail, 0.5);
    bool flat = ost_length(work->art_normal) > 0, any = false;
    if (!flat && ost_distance(head, tail) > TOUCHING)
        return false;
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        const int32_t *v = surface->triangles[t].v;
        const ost_vec3 *points = work->points;
        double span =
            ost_distance(points[v[0]], points[v[1]]) + ost_distance(points[v[0]], points[v[2]]);
        if (ost_distance(points[v[0]], middle) < span + TOUCHING &&
            ost_distance(ost_nearest_on_triangle(points, surface->triangles[t], middle), middle) <
                TOUCHING)
            any = work->shells[surface->shell[v[0]]].touched = true;
    }
    return any && flat;
}

/* Pins the best candidates among `nodes`, which are the joint's Voronoi cell. Returns whether any
 * node was pinned. */
static bool pin_joint(const pins_work *work, int32_t joint, const int32_t *nodes, int32_t count)
{
    const int32_t *shell = work->surface->shell;
    for (int32_t s = 0; s < work->surface->shell_count; s++)
        work->shells[s] =
            (shell_in_cell){0, {INFINITY, INFINITY, INFINITY, INFINITY, INFINITY}, false};
    bool only_touched = mark_touched(work, joint), any = false;
    double largest_area = 0;
    for (int32_t i = 0; i < count; i++) {
        shell_in_cell *part = &work->shells[shell[nodes[i]]];
        candidate node = work->candidates[nodes[i]];
        largest_area = ost_max(largest_area, part->area += work->areas[nodes[i]]);
        if (node.segment >= 0)
            part->nearest[node.segment] = ost_min(part->nearest[node.segment], node.distance);
    }
    for (int32_t i = 0; i < count; i++) {
        const shell_in_cell *part = &work->shells[shell[nodes[i]]];
        candidate node = work->candidates[nodes[i]];
        bool pins_shell =
            part->touched || (!only_touched && part->area >= MIN_AREA_FRACTION * largest_area);
        if (pins_shell && node.segment >= 0 && work->pinned_joint[nodes[i]] == OST_UNPINNED &&
            node.distance <= REACH * part->nearest[node.segment] + 1e-9)
            work->pinned_joint[nodes[i]] = joint, any = true;
    }
    return any;
}

static void pin_nearest(const pins_work *work, int32_t joint)
{
    ost_vec3 middle = ost_lerp(work->heads[joint], work->tails[joint], 0.5);
    int32_t best = -1;
    double least = INFINITY;
    for (int32_t n = 0; n < work->surface->node_count; n++) {
        if (work->pinned_joint[n] == OST_UNPINNED && ost_distance(work->points[n], middle) < least)
            least = ost_distance(work->points[n], middle), best = n;
    }
    if (best >= 0 &&
        distance_to(work, joint, work->points[best]) <= REACH * work->candidates[best].distance)
        work->pinned_joint[best] = joint;
}

ost_status ost_pin_joints(const ost_surface *surface, const ost_skeleton *skeleton,
                          int32_t *pinned_joint, ost_memory *memory)
{
    int32_t count = surface->node_count;
    bool *has_pins = OST_TEMP(memory, bool, skeleton->count);
    pins_work work = {
        .surface = surface,
        .skeleton = skeleton,
        .points = OST_TEMP(memory, ost_vec3, count),
        .heads = OST_TEMP(memory, ost_vec3, skeleton->count),
        .tails = OST_TEMP(memory, ost_vec3, skeleton->count),
        .nearest = OST_TEMP(memory, int32_t, count),
        .candidates = OST_TEMP(memory, candidate, count),
        .areas = OST_TEMP(memory, double, count),
        .shells = OST_TEMP(memory, shell_in_cell, surface->shell_count),
        .pinned_joint = pinned_joint,
    };
    OST_TRY(find_art_normal(&work, memory));
    flatten(&work);
    ost_loop_run(
        &(ost_loop){.body = find_candidates, .context = &work, .count = count, .grain = 1024});
    ost_groups cells;
    OST_TRY(ost_group_by_key(work.nearest, NULL, count, skeleton->count, &cells, memory));

    for (int32_t n = 0; n < count; n++) {
        if (pinned_joint[n] != OST_UNPINNED)
            has_pins[pinned_joint[n]] = true;
    }
    for (int32_t j = 0; j < skeleton->count; j++) {
        has_pins[j] = has_pins[j] || !skeleton->deform[j] ||
                      pin_joint(&work, j, cells.items + cells.starts[j],
                                cells.starts[j + 1] - cells.starts[j]);
    }
    for (int32_t j = 0; j < skeleton->count; j++) {
        if (!has_pins[j])
            pin_nearest(&work, j);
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
