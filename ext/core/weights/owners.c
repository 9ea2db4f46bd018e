#include "weights/owners.h"

#include "base/pool.h"
#include "geom/influences.h"
#include "geom/normals.h"

/* Distance is divided by (1 + cos) / 2, for the angle between the normal and the way from the
 * bone, but by no less than this. */
static const double LEAST_FACING = 1.0 / 3;

/* A bone shares a node until it is this much farther than the nearest. */
static const double TIE = 0.002;

/* With its nearest bone hidden, a node looks at others up to this many times as far. A bone that
 * lies behind another shell counts as that much farther: a thigh in its own leg, seen from a tunic.
 */
static const double SEARCH = 1.25;

enum {
    CLUSTER = 64, /* Neighbouring nodes, which share one ranking of the segments. */
    MOST_CANDIDATES = 6,
    MOST_REMEMBERED = 32768, /* With more nodes, few are searched twice. */
};

typedef struct {
    const ost_surface *surface;
    const ost_sight *sight;
    const ost_bones *bones;
    ost_bars bars;
    const int32_t *nodes;
    ost_influence *rankings;
    ost_vec3 *inside, *normals;
    ost_ownership *owners;
    ost_views *views;
} search;

typedef struct {
    int32_t bone;
    double distance;
    ost_vec3 point;
} candidate;

typedef struct {
    candidate best[MOST_CANDIDATES]; /* Nearest first, one for a bone. */
    int count;
} shortlist;

/* Orders the segments by how near they can come to any of the nodes. That bound is stored negated
 * and the segment as the joint, to be sorted as influences are. */
static const ost_influence *rank_segments(const search *job, int64_t begin, int64_t end, int worker)
{
    ost_box box = ost_empty_box();
    for (int64_t i = begin; i < end; i++)
        ost_box_include(&box, job->surface->points[job->nodes[i]]);
    ost_vec3 centre = ost_lerp(box.low, box.high, 0.5);
    double radius = ost_box_diagonal(box) / 2;

    int32_t count = job->bones->segment_count;
    ost_influence *ranking = job->rankings + (int64_t)worker * count;
    for (int32_t s = 0; s < count; s++) {
        const ost_segment *segment = &job->bones->segments[s];
        ost_vec3 nearest = ost_nearest_on_segment(centre, segment->start, segment->end);
        ranking[s] = (ost_influence){s, (float)(radius - ost_distance(centre, nearest))};
    }
    ost_sort_influences(ranking, count);
    return ranking;
}

static void consider(shortlist *list, candidate found)
{
    int place = 0;
    while (place < list->count && list->best[place].bone != found.bone)
        place++;
    if (place == MOST_CANDIDATES)
        place--;
    if (place == list->count)
        list->count++;
    else if (list->best[place].distance <= found.distance)
        return;
    for (; place > 0 && list->best[place - 1].distance > found.distance; place--)
        list->best[place] = list->best[place - 1];
    list->best[place] = found;
}

/* Lists the bones that may own the node, up to SEARCH times as far as the nearest. If `plain`, it
 * lists the nearest of all, whichever way the node faces. */
static void list_bones(const search *job, const ost_influence *ranking, int32_t node, bool plain,
                       shortlist *list)
{
    const ost_bones *bones = job->bones;
    const bool *barred = plain ? NULL : job->bars.barred;
    if (barred)
        barred += (int64_t)job->bars.set[node] * bones->count;
    ost_vec3 point = job->surface->points[node];
    list->count = 0;
    double limit = INFINITY;
    for (int32_t i = 0; i < bones->segment_count && -ranking[i].value <= limit; i++) {
        const ost_segment *segment = &bones->segments[ranking[i].joint];
        ost_vec3 nearest = ost_nearest_on_segment(point, segment->start, segment->end);
        double distance = ost_distance(point, nearest);
        if (!plain && distance > 0 && distance <= limit) {
            double cosine = ost_dot(ost_sub(point, nearest), job->normals[node]) / distance;
            distance /= ost_max((1 + cosine) / 2, LEAST_FACING);
        }
        if (distance > limit || (barred && barred[segment->bone]))
            continue;
        consider(list, (candidate){segment->bone, distance, nearest});
        limit = (plain ? 1 : SEARCH) * list->best[0].distance + 1e-9;
    }
    while (list->count > 1 && list->best[list->count - 1].distance > limit)
        list->count--;
}

/* The record of a ray from the node to that point: the one that was kept, or else a blank. */
static ost_view *view_of(ost_views *views, ost_vec3 target)
{
    for (int i = 0; i < views->count && i < OST_KEPT_VIEWS; i++) {
        ost_vec3 gap = ost_sub(views->kept[i].target, target);
        if (ost_dot(gap, gap) < 1e-24)
            return &views->kept[i];
    }
    ost_view *view = &views->kept[views->count++ % OST_KEPT_VIEWS];
    *view = (ost_view){.target = target};
    return view;
}

static bool is_clear(const ost_sight *sight, int32_t node, ost_views *views, ost_vec3 target)
{
    ost_view *view = view_of(views, target);
    if (!view->knows_clear)
        view->clear = ost_view_is_clear(sight, node, target);
    view->knows_clear = true;
    return view->clear;
}

static bool sees(const ost_sight *sight, int32_t node, ost_views *views, ost_vec3 target)
{
    ost_view *view = view_of(views, target);
    if (!view->knows_seen)
        view->seen = view->clear ? !ost_is_walled_off(sight, node, target)
                                 : ost_node_sees(sight, node, target);
    view->knows_seen = true;
    return view->seen;
}

/* Bones that are beyond a tie with one in plain view cannot win, so they need no rays. */
static void set_back_the_covered(const ost_sight *sight, int32_t node, ost_views *views,
                                 shortlist *list)
{
    shortlist before = *list;
    list->count = 0;
    double limit = INFINITY;
    for (int i = 0; i < before.count && before.best[i].distance <= limit; i++) {
        candidate next = before.best[i];
        if (!is_clear(sight, node, views, next.point))
            next.distance *= SEARCH;
        else if (sees(sight, node, views, next.point))
            limit = ost_min(limit, (1 + TIE) * next.distance + 1e-9);
        consider(list, next);
    }
}

/* Shares the node between the nearest on the list that it sees and those tied with it. With no
 * `sight` it sees them all. Returns false if it sees none. */
static bool share(const shortlist *list, const ost_sight *sight, int32_t node, ost_views *views,
                  ost_ownership *owner)
{
    int count = 0;
    double nearest = 0, total = 0;
    for (int i = 0; i < list->count && count < OST_MOST_OWNERS; i++) {
        const candidate *next = &list->best[i];
        double part = count == 0 ? 1 : 1 - (next->distance - nearest) / (TIE * nearest + 1e-9);
        if (part <= 0)
            break;
        if (sight && !sees(sight, node, views, next->point))
            continue;
        if (count == 0)
            nearest = next->distance;
        owner->bones[count] = next->bone;
        owner->shares[count++] = (float)part;
        total += part;
    }
    for (int i = 0; i < count; i++)
        owner->shares[i] = (float)(owner->shares[i] / total);
    owner->distance = (float)nearest;
    return count > 0;
}

static void find_inside(void *context, int64_t begin, int64_t end, int worker)
{
    const search *job = context;
    const ost_influence *ranking = rank_segments(job, begin, end, worker);
    for (int64_t i = begin; i < end; i++) {
        int32_t node = job->nodes[i];
        shortlist list;
        list.best[0].point = job->surface->points[node];
        list_bones(job, ranking, node, true, &list);
        job->inside[node] = list.best[0].point;
    }
}

static void choose_owners(void *context, int64_t begin, int64_t end, int worker)
{
    const search *job = context;
    const ost_influence *ranking = rank_segments(job, begin, end, worker);
    for (int64_t i = begin; i < end; i++) {
        int32_t node = job->nodes[i];
        shortlist list;
        list_bones(job, ranking, node, false, &list);
        ost_views passing, *views = job->views ? &job->views[node] : &passing;
        passing.count = 0;
        if (list.count > 1 && job->surface->shell_count > 1)
            set_back_the_covered(job->sight, node, views, &list);
        ost_ownership *owner = &job->owners[node];
        *owner = (ost_ownership){0};
        if (!share(&list, job->sight, node, views, owner)) {
            owner->hidden = true;
            share(&list, NULL, node, views, owner);
        }
    }
}

static void order_nodes(const ost_bvh *bvh, bool *listed, int32_t *nodes)
{
    int32_t count = 0;
    for (int32_t i = 0; i < bvh->triangle_count; i++) {
        for (int k = 0; k < 3; k++) {
            int32_t node = bvh->triangles[bvh->order[i]].v[k];
            if (!listed[node])
                nodes[count++] = node;
            listed[node] = true;
        }
    }
}

static ost_status run(const ost_owner_search *shared, search *job, ost_loop *loop,
                      ost_progress *progress, ost_memory *memory)
{
    job->surface = shared->surface, job->sight = shared->sight, job->bones = shared->bones;
    job->bars = shared->bars, job->normals = shared->normals;
    loop->context = job, loop->grain = CLUSTER, loop->worker_limit = ost_thread_count();
    job->rankings =
        OST_TEMP(memory, ost_influence, (int64_t)loop->worker_limit * shared->bones->segment_count);
    return memory->failed ? OST_NO_MEMORY : ost_loop_run_with_progress(loop, progress);
}

ost_status ost_prepare_search(ost_owner_search *shared, ost_memory *memory)
{
    int32_t count = shared->surface->node_count;
    bool *listed = OST_TEMP(memory, bool, count);
    shared->nodes = OST_TEMP(memory, int32_t, count);
    shared->normals = OST_TEMP(memory, ost_vec3, count);
    shared->views = count <= MOST_REMEMBERED ? OST_TEMP(memory, ost_views, count) : NULL;
    search job = {.nodes = shared->nodes, .inside = OST_TEMP(memory, ost_vec3, count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    order_nodes(&shared->sight->surface, listed, shared->nodes);
    OST_TRY(run(shared, &job, &(ost_loop){.body = find_inside, .count = count}, &(ost_progress){0},
                memory));
    return ost_outward_normals(shared->surface, job.inside, shared->normals, memory);
}

ost_status ost_find_owners(const ost_owner_search *shared, const int32_t *nodes, int32_t count,
                           ost_ownership *owners, ost_progress *progress, ost_memory *memory)
{
    search job = {.nodes = nodes, .owners = owners, .views = shared->views};
    return run(shared, &job, &(ost_loop){.body = choose_owners, .count = count}, progress, memory);
}
