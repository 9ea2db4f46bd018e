#include "weights/auto/owners.h"

#include "base/pool.h"
#include "geom/normals.h"
#include "weights/auto/cull.h"

/* A bone shares a node until it is this fraction farther than the nearest bone. */
static const double EQUAL_DISTANCE = 0.002;

/* If its nearest bone is hidden, a node tries bones up to this many times as far. A bone behind
 * another shell counts as this many times as far, such as a thigh inside its leg,
 * seen from a tunic. */
static const double SEARCH_FACTOR = 1.25;

enum {
    CHUNK = 64,
    MOST_CANDIDATES = 6,
    /* Rays are not cached on a surface with more nodes, where few are searched twice. */
    MOST_CACHED_NODES = 32768,
};

typedef struct {
    const ost_surface *surface;
    const ost_visibility *visibility;
    const ost_bones *bones;
    ost_bars bars;
    const int32_t *nodes;
    ost_cull_segment *segments;
    ost_cull_candidate *candidates; /* By worker: room for a candidate for each segment. */
    ost_vec3 *inside, *normals;
    ost_ownership *owners;
    ost_ray_cache *ray_caches;
} owners_work;

typedef struct {
    int32_t bone;
    double distance;
    ost_vec3 point;
} candidate;

typedef struct {
    /* The nearest candidates first, with at most one for each bone. */
    candidate best[MOST_CANDIDATES];
    int count;
} shortlist;

static void insert_candidate(shortlist *list, candidate found)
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

/* Sets up one worker's culler. If `plain`, it looks for the nearest bone of all, whichever way a
 * node faces. */
static ost_culler make_culler(const owners_work *job, bool plain, int worker)
{
    return (ost_culler){
        .bones = job->bones,
        .segments = job->segments,
        .plain = plain,
        .reach = plain ? 1 : (float)SEARCH_FACTOR,
        .candidates = job->candidates + (int64_t)worker * job->bones->segment_count,
    };
}

static void set_lane(float *coordinates, int lane, ost_vec3 value)
{
    coordinates[lane] = (float)value.x;
    coordinates[OST_LANES + lane] = (float)value.y;
    coordinates[2 * OST_LANES + lane] = (float)value.z;
}

static candidate measure(const owners_work *job, const ost_segment *segment, int32_t node,
                         bool plain)
{
    ost_vec3 point = job->surface->points[node];
    ost_vec3 nearest = ost_nearest_on_segment(point, segment->start, segment->end);
    double distance = ost_distance(point, nearest);
    if (!plain && distance > 0) {
        double cosine = ost_dot(ost_sub(point, nearest), job->normals[node]) / distance;
        distance /= ost_max((1 + cosine) / 2, OST_LEAST_FACING);
    }
    return (candidate){segment->bone, distance, nearest};
}

/* Lists the bones within the culler's reach, for up to OST_LANES nodes.
 * Returns how many nodes it took. */
static int list_bones(const owners_work *job, ost_culler *culler, const int32_t *nodes,
                      int64_t left, shortlist lists[OST_LANES])
{
    int count = left < OST_LANES ? (int)left : OST_LANES;
    for (int l = 0; l < OST_LANES; l++) {
        int32_t node = nodes[l < count ? l : 0];
        set_lane(culler->points, l, job->surface->points[node]);
        if (!culler->plain)
            set_lane(culler->normals, l, job->normals[node]);
        if (job->bars.barred)
            culler->barred[l] = job->bars.barred + (int64_t)job->bars.set[node] * job->bones->count;
        lists[l].count = 0;
    }
    for (int32_t i = 0, candidates = ost_cull_segments(culler); i < candidates; i++) {
        const ost_segment *segment = &job->bones->segments[culler->candidates[i].segment];
        culler->likely = culler->candidates[i].segment;
        for (unsigned lanes = culler->candidates[i].lanes; lanes; lanes &= lanes - 1) {
            int l = ost_first_lane(lanes);
            insert_candidate(&lists[l],
                             measure(job, segment, nodes[l < count ? l : 0], culler->plain));
        }
    }
    for (shortlist *list = lists; list < lists + count; list++) {
        while (list->count > 1 &&
               list->best[list->count - 1].distance > culler->reach * list->best[0].distance + 1e-9)
            list->count--;
    }
    return count;
}

/* Returns the cache's entry for the ray to `target`, or a new blank entry if it has none. */
static ost_cached_ray *cached_ray(ost_ray_cache *ray_cache, ost_vec3 target)
{
    for (int i = 0; i < ray_cache->count && i < OST_CACHED_RAYS; i++) {
        ost_vec3 gap = ost_sub(ray_cache->kept[i].target, target);
        if (ost_dot(gap, gap) < 1e-24)
            return &ray_cache->kept[i];
    }
    ost_cached_ray *ray = &ray_cache->kept[ray_cache->count++ % OST_CACHED_RAYS];
    *ray = (ost_cached_ray){.target = target};
    return ray;
}

static bool is_clear(const ost_visibility *visibility, int32_t node, ost_ray_cache *ray_cache,
                     ost_vec3 target)
{
    ost_cached_ray *ray = cached_ray(ray_cache, target);
    if (!ray->knows_clear) {
        int32_t shell = ost_occluding_shell(visibility, node, target, OST_ANY_SHELL);
        ray->clear = shell < 0;
        /* The node's own shell hides the target, so `visible` stays false. */
        ray->knows_visible |= shell == visibility->surface.groups[node];
    }
    ray->knows_clear = true;
    return ray->clear;
}

static bool is_visible(const ost_visibility *visibility, int32_t node, ost_ray_cache *ray_cache,
                       ost_vec3 target)
{
    ost_cached_ray *ray = cached_ray(ray_cache, target);
    if (!ray->knows_visible)
        ray->visible = ray->clear ? !ost_is_walled_off(visibility, node, target)
                                  : ost_is_visible_from(visibility, node, target);
    ray->knows_visible = true;
    return ray->visible;
}

/* Lengthens the distance of each listed bone that is behind a shell, and sorts the list again.
 * Bones that are clearly farther than an unoccluded one cannot win,
 * so they are dropped without a ray. */
static void penalize_occluded(const ost_visibility *visibility, int32_t node,
                              ost_ray_cache *ray_cache, shortlist *list)
{
    shortlist before = *list;
    list->count = 0;
    double limit = INFINITY;
    for (int i = 0; i < before.count && before.best[i].distance <= limit; i++) {
        candidate next = before.best[i];
        if (!is_clear(visibility, node, ray_cache, next.point))
            next.distance *= SEARCH_FACTOR;
        else if (is_visible(visibility, node, ray_cache, next.point))
            limit = ost_min(limit, (1 + EQUAL_DISTANCE) * next.distance + 1e-9);
        insert_candidate(list, next);
    }
}

/* Divides the node among the nearest visible bone on the list and the bones that are nearly as
 * near. With a NULL `visibility`, every bone is visible. Returns false if none is. */
static bool divide_node(const shortlist *list, const ost_visibility *visibility, int32_t node,
                        ost_ray_cache *ray_cache, ost_ownership *owner)
{
    int count = 0;
    double nearest = 0, total = 0;
    for (int i = 0; i < list->count && count < OST_MOST_OWNERS; i++) {
        const candidate *next = &list->best[i];
        double part =
            count == 0 ? 1 : 1 - (next->distance - nearest) / (EQUAL_DISTANCE * nearest + 1e-9);
        if (part <= 0)
            break;
        if (visibility && !is_visible(visibility, node, ray_cache, next->point))
            continue;
        if (count == 0)
            nearest = next->distance;
        owner->bones[count] = next->bone;
        owner->fractions[count++] = (float)part;
        total += part;
    }
    for (int i = 0; i < count; i++)
        owner->fractions[i] = (float)(owner->fractions[i] / total);
    owner->distance = (float)nearest;
    return count > 0;
}

static void find_inside(void *context, int64_t begin, int64_t end, int worker)
{
    const owners_work *job = context;
    ost_culler culler = make_culler(job, true, worker);
    for (int64_t i = begin; i < end; i += OST_LANES) {
        shortlist lists[OST_LANES];
        int count = list_bones(job, &culler, job->nodes + i, end - i, lists);
        for (int l = 0; l < count; l++) {
            int32_t node = job->nodes[i + l];
            job->inside[node] =
                lists[l].count ? lists[l].best[0].point : job->surface->points[node];
        }
    }
}

static void choose_owner(const owners_work *job, int32_t node, shortlist *list)
{
    ost_ray_cache local_cache, *ray_cache = job->ray_caches ? &job->ray_caches[node] : &local_cache;
    local_cache.count = 0;
    if (list->count > 1 && job->surface->shell_count > 1)
        penalize_occluded(job->visibility, node, ray_cache, list);
    ost_ownership *owner = &job->owners[node];
    *owner = (ost_ownership){0};
    if (!divide_node(list, job->visibility, node, ray_cache, owner)) {
        owner->hidden = true;
        divide_node(list, NULL, node, ray_cache, owner);
    }
}

static void choose_owners(void *context, int64_t begin, int64_t end, int worker)
{
    const owners_work *job = context;
    ost_culler culler = make_culler(job, false, worker);
    for (int64_t i = begin; i < end; i += OST_LANES) {
        shortlist lists[OST_LANES];
        int count = list_bones(job, &culler, job->nodes + i, end - i, lists);
        for (int l = 0; l < count; l++)
            choose_owner(job, job->nodes[i + l], &lists[l]);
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

static ost_status run(const ost_owner_search *shared, owners_work *job, ost_loop *loop,
                      ost_progress *progress, ost_memory *memory)
{
    job->surface = shared->surface, job->visibility = shared->visibility,
    job->bones = shared->bones;
    job->bars = shared->bars, job->normals = shared->normals;
    loop->context = job, loop->grain = CHUNK, loop->worker_limit = ost_thread_count();
    int64_t count = shared->bones->segment_count;
    job->segments = OST_TEMP(memory, ost_cull_segment, count);
    job->candidates = OST_TEMP(memory, ost_cull_candidate, loop->worker_limit * count);
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_round_segments(shared->bones, job->segments);
    return ost_loop_run_with_progress(loop, progress);
}

ost_status ost_prepare_search(ost_owner_search *shared, ost_memory *memory)
{
    int32_t count = shared->surface->node_count;
    bool *listed = OST_TEMP(memory, bool, count);
    shared->nodes = OST_TEMP(memory, int32_t, count);
    shared->normals = OST_KEEP(memory, ost_vec3, count);
    shared->ray_caches = count <= MOST_CACHED_NODES ? OST_TEMP(memory, ost_ray_cache, count) : NULL;
    owners_work job = {.nodes = shared->nodes, .inside = OST_TEMP(memory, ost_vec3, count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    order_nodes(&shared->visibility->surface, listed, shared->nodes);
    if (!ost_is_closed(&shared->surface->edges))
        OST_TRY(run(shared, &job, &(ost_loop){.body = find_inside, .count = count},
                    &(ost_progress){0}, memory));
    return ost_outward_normals(shared->surface, job.inside, shared->normals, memory);
}

ost_status ost_find_owners(const ost_owner_search *shared, const int32_t *nodes, int32_t count,
                           ost_ownership *owners, ost_progress *progress, ost_memory *memory)
{
    owners_work job = {.nodes = nodes, .owners = owners, .ray_caches = shared->ray_caches};
    return run(shared, &job, &(ost_loop){.body = choose_owners, .count = count}, progress, memory);
}
