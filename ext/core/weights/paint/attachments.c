#include "weights/paint/attachments.h"

#include "base/groups.h"
#include "base/pool.h"
#include "geom/shells.h"
#include "geom/surface_point.h"
#include "geom/walk.h"
#include "weights/paint/marks.h"

/* Layer 1 has the shells with over this fraction of the area. Each later layer's threshold is a
 * quarter of the one before. */
static const double FIRST_LAYER_AREA = 0.1;
/* A shell encloses a point if its generalised winding number there is over this: half an eyeball
 * has 0.5. */
static const double LEAST_WINDING = 0.4;
/* A shell is worn over the body if the body hides this fraction of it from the bone inside. */
static const double LEAST_HIDDEN = 0.7;
/* A node touches a surface within TOUCHING, and a shell that comes no nearer than DETACHED is not
 * attached at all. Both are in the surface's frame, where 0.01 is 1.4 cm on a human. */
static const double TOUCHING = 0.005, DETACHED = 0.05;
/* The coupling of a shell that follows fades out between these gaps, as multiples of the distance
 * to the bone. Beyond them the nearest surface is not the one underneath, as where a body ends
 * inside its trousers. */
static const double FULL_COUPLING = 0.6, NO_COUPLING = 0.9;
enum { MOST_RAYS = 32 };

typedef struct {
    const ost_paint_state *state;
    ost_attachments *result;
    ost_shell *shells;
    ost_bvh bvhs[OST_LAYER_COUNT]; /* By layer: the BVH of its shells. */
    int layer;                     /* The layer that is being anchored. */
    /* By node: its distance to its anchor, and its distance to layer 0. */
    double *gaps, *heights;
    ost_memory *memory;
} attachments_work;

/* ---- Layers ---- */

/* Returns the signed solid angle of a triangle at `centre` (Van Oosterom and Strackee 1983), as a
 * fraction of a sphere. */
static double winding_of(const ost_vec3 *points, ost_triangle triangle, ost_vec3 centre)
{
    ost_vec3 a = ost_normalize(ost_sub(points[triangle.v[0]], centre)),
             b = ost_normalize(ost_sub(points[triangle.v[1]], centre)),
             c = ost_normalize(ost_sub(points[triangle.v[2]], centre));
    return atan2(ost_dot(a, ost_cross(b, c)), 1 + ost_dot(a, b) + ost_dot(b, c) + ost_dot(c, a)) /
           (2 * OST_PI);
}

/* Sets `body`, by shell, for skin, for eyeballs, and for each rigid shell that encloses its point
 * in `centres`. */
static ost_status find_enclosing(const attachments_work *job, const ost_vec3 *centres, bool *body)
{
    const ost_surface *surface = job->state->surface;
    double *windings = OST_TEMP(job->memory, double, surface->shell_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        int32_t s = surface->shell[surface->triangles[t].v[0]];
        if (ost_policy_of(job->state->kinds[s]).is_rigid)
            windings[s] += winding_of(surface->points, surface->triangles[t], centres[s]);
    }
    for (int32_t s = 0; s < surface->shell_count; s++)
        body[s] = ost_policy_of(job->state->kinds[s]).is_body || job->state->eyes[s] >= 0 ||
                  fabs(windings[s]) > LEAST_WINDING;
    return OST_OK;
}

/* Whether other shells in the BVH `body` lie between `centre` and most of a shell's `nodes`. */
static bool is_worn(const attachments_work *job, const ost_bvh *body, const int32_t *nodes,
                    int32_t count, ost_vec3 centre)
{
    const ost_surface *surface = job->state->surface;
    int32_t rays = count < MOST_RAYS ? count : MOST_RAYS, hidden = 0;
    for (int64_t i = 0; i < rays; i++) {
        int32_t node = nodes[i * count / rays];
        ost_ray ray = {centre, surface->points[node], OST_ANY_GROUP, node, 1000};
        int32_t hit = ost_first_hit(body, &ray).triangle;
        hidden += hit >= 0 && surface->shell[body->triangles[hit].v[0]] != surface->shell[node];
    }
    return hidden > LEAST_HIDDEN * rays;
}

static uint8_t layer_by_area(double area)
{
    uint8_t layer = 1;
    while (layer + 1 < OST_LAYER_COUNT && area < FIRST_LAYER_AREA / pow(4, layer - 1))
        layer++;
    return layer;
}

/* Gives each shell its layer. Leaves the BVH of layer 0 built, unless a worn shell had to be taken
 * out of that layer. */
static ost_status find_layers(attachments_work *job)
{
    const ost_paint_state *state = job->state;
    const ost_surface *surface = state->surface;
    ost_vec3 *centres = OST_TEMP(job->memory, ost_vec3, surface->shell_count);
    bool *body = OST_TEMP(job->memory, bool, surface->shell_count), any_worn = false;
    ost_groups nodes;
    OST_TRY(ost_measure_shells(surface, &job->shells, job->memory));
    OST_TRY(ost_group_by_key(surface->shell, NULL, surface->node_count, surface->shell_count,
                             &nodes, job->memory));
    for (int32_t s = 0; s < surface->shell_count; s++) {
        ost_vec3 middle = job->shells[s].middle;
        if (ost_policy_of(state->kinds[s]).is_rigid)
            centres[s] = ost_nearest_on_bone(state->bones,
                                             ost_nearest_bone(state->bones, NULL, middle), middle);
    }
    OST_TRY(find_enclosing(job, centres, body));
    OST_TRY(ost_build_shell_bvh(surface, body, &job->bvhs[0], job->memory));
    for (int32_t s = 0; s < surface->shell_count; s++) {
        bool worn = body[s] && ost_policy_of(state->kinds[s]).is_rigid && state->eyes[s] < 0 &&
                    is_worn(job, &job->bvhs[0], nodes.items + nodes.starts[s],
                            job->shells[s].node_count, centres[s]);
        any_worn |= worn;
        job->result->layers[s] = body[s] && !worn ? 0 : layer_by_area(job->shells[s].area);
        job->result->used[job->result->layers[s]] = true;
        job->result->any |= job->result->layers[s] > 0;
    }
    if (any_worn)
        job->bvhs[0].triangle_count = 0;
    return OST_OK;
}

/* ---- Anchors ---- */

static void set_anchor(const attachments_work *job, int64_t node, const ost_surface_point *point)
{
    for (int k = 0; k < 3; k++) {
        job->result->anchors[node].corners[k] = point->triangle.v[k];
        job->result->anchors[node].barycentric[k] = (float)point->barycentric[k];
    }
    job->gaps[node] = ost_length(point->offset);
}

/* Anchors each node of the current layer to the nearest surface that is no farther from the body
 * than the node is. So a shirt stays with the skin under it, and not with the strap over it. */
static void anchor_nodes(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const attachments_work *job = context;
    for (int64_t n = begin; n < end; n++) {
        if (ost_layer_of(job->state, (int32_t)n) != job->layer)
            continue;
        ost_vec3 place = job->state->surface->points[n];
        job->gaps[n] = job->heights[n] = 1;
        for (int layer = 0; layer < job->layer; layer++) {
            const ost_bvh *bvh = &job->bvhs[layer];
            if (bvh->triangle_count == 0 || (layer > 0 && !ost_is_near(bvh, place, job->gaps[n])))
                continue;
            ost_surface_point point = ost_nearest_surface_point(bvh, place);
            double height = 0, gap = ost_length(point.offset);
            for (int k = 0; k < 3; k++)
                height += point.barycentric[k] * job->heights[point.triangle.v[k]];
            job->heights[n] = layer == 0 ? gap : job->heights[n];
            /* Far from the body, distances to it do not tell which layer is underneath. */
            if (height <= job->heights[n] || job->heights[n] > DETACHED)
                set_anchor(job, n, &point);
        }
    }
}

static ost_status find_anchors(attachments_work *job)
{
    const ost_surface *surface = job->state->surface;
    bool *chosen = OST_TEMP(job->memory, bool, surface->shell_count);
    job->gaps = OST_KEEP(job->memory, double, surface->node_count);
    job->heights = OST_KEEP(job->memory, double, surface->node_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int layer = 1, previous = 0; layer < OST_LAYER_COUNT; layer++) {
        if (!job->result->used[layer])
            continue;
        for (int32_t s = 0; s < surface->shell_count; s++)
            chosen[s] = job->result->layers[s] == previous;
        if (job->bvhs[previous].triangle_count == 0)
            OST_TRY(ost_build_shell_bvh(surface, chosen, &job->bvhs[previous], job->memory));
        job->layer = previous = layer;
        ost_loop_run(&(ost_loop){
            .body = anchor_nodes, .context = job, .count = surface->node_count, .grain = 512});
    }
    return OST_OK;
}

/* ---- Springs ---- */

static void set_spring(const attachments_work *job, int32_t node, double least_gap)
{
    ost_anchor *anchor = &job->result->anchors[node];
    double gap = job->gaps[node], coupling = 1;
    bool follows = ost_policy_of(job->state->kinds[job->state->surface->shell[node]]).spans_gaps;
    if (follows && gap > TOUCHING) {
        double relative = (gap - TOUCHING) / ost_bone_distance(job->state, node);
        coupling = ost_clamp((NO_COUPLING - relative) / (NO_COUPLING - FULL_COUPLING), 0, 1);
    }
    anchor->coupling = least_gap > DETACHED ? 0 : (float)coupling;
    anchor->stiffness = (float)ost_attachment_stiffness(gap, least_gap, !follows);
}

/* Gives each dangling node of a hanging shell the anchor of the nearest node that touches, along
 * the shell. A node whose bone the body does not use, such as a bone of a braid, stays with that
 * bone instead. */
static ost_status anchor_dangling(const attachments_work *job)
{
    const ost_paint_state *state = job->state;
    int32_t count = state->surface->node_count, *nearest;
    ost_anchor *anchors = job->result->anchors;
    bool *touches = OST_TEMP(job->memory, bool, count),
         *in_body = OST_TEMP(job->memory, bool, state->bones->count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; n < count; n++) {
        in_body[ost_owner_of(state, n)->bones[0]] |= ost_layer_of(state, n) == 0;
        touches[n] = anchors[n].stiffness > 0 &&
                     ost_policy_of(state->kinds[state->surface->shell[n]]).dangles;
    }
    OST_TRY(ost_walk_from_seeds(
        &(ost_walk){&state->graph, state->cost_per_length, touches, INFINITY, NULL}, &nearest,
        job->memory));
    for (int32_t n = 0; n < count; n++) {
        if (nearest[n] < 0 || touches[n])
            continue;
        anchors[n] = anchors[nearest[n]];
        anchors[n].stiffness = 0;
        if (!in_body[ost_owner_of(state, n)->bones[0]]) {
            anchors[n].coupling = 0;
            anchors[n].stiffness = (float)pow(ost_bone_distance(state, n), -2);
        }
    }
    return OST_OK;
}

static ost_status find_springs(const attachments_work *job)
{
    const ost_surface *surface = job->state->surface;
    double *least_gaps = OST_TEMP(job->memory, double, surface->shell_count);
    if (job->memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < surface->shell_count; s++)
        least_gaps[s] = INFINITY;
    for (int32_t n = 0; n < surface->node_count; n++)
        least_gaps[surface->shell[n]] = ost_min(least_gaps[surface->shell[n]], job->gaps[n]);
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (ost_layer_of(job->state, n) > 0)
            set_spring(job, n, least_gaps[surface->shell[n]]);
    }
    return anchor_dangling(job);
}

static ost_status find_attachments(attachments_work *job, ost_memory *memory)
{
    OST_TRY(find_layers(job));
    if (!job->result->any)
        return OST_OK;
    job->result->anchors = OST_KEEP(memory, ost_anchor, job->state->surface->node_count);
    OST_TRY(memory->failed ? OST_NO_MEMORY : find_anchors(job));
    return find_springs(job);
}

ost_status ost_find_attachments(ost_paint_state *paint_state, ost_memory *memory)
{
    ost_attachments *result = paint_state->attachments = OST_KEEP(memory, ost_attachments, 1);
    uint8_t *layers = OST_KEEP(memory, uint8_t, paint_state->surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    result->layers = layers;
    if (paint_state->surface->shell_count < 2)
        return OST_OK;
    ost_memory scratch = {0};
    attachments_work job = {.state = paint_state, .result = result, .memory = &scratch};
    ost_status status = find_attachments(&job, memory);
    ost_memory_release(&scratch);
    return status;
}
