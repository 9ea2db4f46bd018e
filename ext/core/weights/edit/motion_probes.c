#include "weights/edit/motion_probes.h"

#include "base/pool.h"

enum { MOST_PROBES = 12000, LEAST_FREE_AT_REST = 2 };

/* The greatest distances at which a surface touches a node, holds a hidden rim,
 * and covers a node. */
static const double TOUCHING = 0.006, TUCKED = 0.02, COVERING = 0.04;
static const double CLEAR = 1; /* A ray that gets this far has escaped. */
/* A ray starts this far behind its node to meet a surface that coincides with the node's own. */
static const double BACKING = 1e-5;
/* The fraction of a rim or a shell that must lie on another surface for it to count as attached. */
static const double ATTACHED = 0.6;

typedef struct {
    const ost_moving_skin *skin;
    ost_probes *probes;
    ost_bvh bvh;
} probe_work;

/* Spreads the rays' directions over the sphere, as a Fibonacci lattice. */
static void spread_directions(ost_vec3 *directions)
{
    for (int i = 0; i < OST_PROBE_RAYS; i++) {
        double z = 1 - (2 * i + 1.0) / (double)OST_PROBE_RAYS, radius = sqrt(1 - z * z);
        double angle = 2.399963229728653 * i + 0.5;
        directions[i] = (ost_vec3){radius * cos(angle), radius * sin(angle), z};
    }
}

/* Returns a tangent frame at the node, so that rays turn with the surface. It comes from the node's
 * triangle that is largest at rest. */
static ost_mat4 node_frame(const ost_moving_skin *skin, const ost_vec3 *points, int32_t node)
{
    const ost_surface *surface = &skin->surface;
    int32_t corner = skin->corners.items[skin->corners.starts[node]];
    double largest = 0;
    for (int32_t i = skin->corners.starts[node]; i < skin->corners.starts[node + 1]; i++) {
        ost_triangle triangle = surface->triangles[skin->corners.items[i] / 3];
        double area = ost_length(ost_triangle_area_vector(surface->points, triangle));
        /* The margin keeps rounding from choosing among triangles of equal area. */
        if (area > 1.37 * largest)
            largest = area, corner = skin->corners.items[i];
    }
    ost_triangle triangle = surface->triangles[corner / 3];
    ost_vec3 z = ost_normalize(ost_triangle_area_vector(points, triangle));
    ost_vec3 x = ost_normalize(ost_sub(points[triangle.v[(corner + 1) % 3]], points[node]));
    return ost_mat4_from_columns(x, ost_cross(z, x), z, points[node]);
}

static ost_ray ray_from(const ost_mat4 *frame, ost_vec3 direction, int32_t node, double start,
                        double end)
{
    return (ost_ray){ost_mat4_point(frame, ost_scale(direction, start)),
                     ost_mat4_point(frame, ost_scale(direction, end)), OST_ANY_GROUP, node,
                     OST_PROBE_RAY_STEPS};
}

bool ost_is_exposed(const ost_moving_skin *skin, const ost_probes *probes, const ost_bvh *bvh,
                    int32_t node, int least)
{
    ost_mat4 frame = node_frame(skin, bvh->points, node);
    /* A degenerate frame means that the node has no area to be seen. */
    if (ost_mat4_determinant(&frame) < 0.5)
        return false;
    for (int i = 0; i < OST_PROBE_RAYS && least > 0; i++) {
        ost_ray ray = ray_from(&frame, probes->directions[i], node, BACKING, CLEAR);
        least -= !ost_ray_is_blocked(bvh, &ray);
    }
    return least <= 0;
}

static void find_rims(const ost_surface *surface, int32_t *leaders, int32_t *rims)
{
    for (int32_t n = 0; n < surface->node_count; n++)
        leaders[n] = n, rims[n] = -1;
    for (int32_t e = 0; e < surface->edges.count; e++) {
        ost_edge ends = surface->edges.ends[e];
        if (ost_side_count(&surface->edges, e) == 1) {
            ost_join_sets(leaders, ends.low, ends.high);
            rims[ends.low] = rims[ends.high] = 0;
        }
    }
    for (int32_t n = 0; n < surface->node_count; n++)
        rims[n] = rims[n] < 0 ? -1 : ost_find_root(leaders, n);
}

/* Lists the probes' nodes in `nodes`, and returns their count. Every node of a small surface is a
 * probe. On a large one, a third are drawn by count, a third by area and a third from the rims. */
static int32_t choose_nodes(const ost_moving_skin *skin, const int32_t *rims, int32_t *nodes)
{
    int32_t total = skin->surface.node_count, on_rims = 1, count = 0;
    for (int32_t n = 0; n < total; n++)
        on_rims += rims[n] >= 0;
    for (int32_t n = 0; n < total && count < MOST_PROBES; n++) {
        double share = (1.0 / total + skin->areas[n] + (rims[n] >= 0 ? 1.0 / on_rims : 0)) / 3;
        double draw = fmod(n * 0.6180339887498949, 1);
        if (total <= MOST_PROBES || draw < 0.95 * (double)MOST_PROBES * share)
            nodes[count++] = n;
    }
    return count;
}

/* Gives each node the probe that is fewest edges away. `queue` starts with the probes' nodes. */
static void assign_nodes(const ost_moving_skin *skin, const ost_probes *probes, int32_t *queue)
{
    for (int32_t n = 0; n < skin->surface.node_count; n++)
        probes->of_node[n] = -1;
    for (int32_t p = 0; p < probes->count; p++)
        probes->of_node[queue[p]] = p, probes->items[p].node = queue[p];
    for (int32_t at = 0, end = probes->count; at < end; at++) {
        int32_t node = queue[at];
        for (int32_t i = skin->corners.starts[node]; i < skin->corners.starts[node + 1]; i++) {
            const int32_t *around = skin->surface.triangles[skin->corners.items[i] / 3].v;
            for (int k = 0; k < 3; k++) {
                if (probes->of_node[around[k]] < 0)
                    probes->of_node[around[k]] = probes->of_node[node], queue[end++] = around[k];
            }
        }
    }
}

static ost_probe_hit cast_from(const probe_work *work, int32_t node, const ost_ray *ray)
{
    const ost_surface *surface = &work->skin->surface;
    ost_hit hit = ost_first_hit(&work->bvh, ray);
    if (hit.triangle < 0)
        return (ost_probe_hit){-1, -1, INFINITY};
    ost_vec3 point = ost_lerp(ray->from, ray->to, hit.fraction);
    const int32_t *v = surface->triangles[hit.triangle].v;
    int32_t nearest = v[0];
    for (int k = 1; k < 3; k++) {
        if (ost_distance(surface->points[v[k]], point) <
            ost_distance(surface->points[nearest], point))
            nearest = v[k];
    }
    return (ost_probe_hit){hit.triangle, nearest, ost_distance(point, surface->points[node])};
}

/* Whether the triangle has a corner on `rim`. A rim that meets itself, as the lips do around an
 * open mouth, is not tucked into anything. */
static bool is_on_rim(const probe_work *work, int32_t triangle, int32_t rim)
{
    const int32_t *v = work->skin->surface.triangles[triangle].v, *rims = work->probes->rims;
    return rims[v[0]] == rim || rims[v[1]] == rim || rims[v[2]] == rim;
}

static void survey_probe(const probe_work *work, ost_probe *probe)
{
    const ost_surface *surface = &work->skin->surface;
    int32_t node = probe->node, rim = work->probes->rims[node];
    probe->contact = (ost_probe_hit){-1, -1, INFINITY};
    for (int k = 0; k < OST_PROBE_COVERS; k++)
        probe->covers[k] = probe->contact;
    ost_mat4 frame = node_frame(work->skin, surface->points, node);
    if ((surface->shell_count == 1 && rim < 0) || ost_mat4_determinant(&frame) < 0.5)
        return;
    probe->hidden = !ost_is_exposed(work->skin, work->probes, &work->bvh, node, LEAST_FREE_AT_REST);
    double reach = probe->hidden && rim >= 0 ? TUCKED : TOUCHING;
    for (int i = 0; i < OST_PROBE_RAYS; i++) {
        ost_vec3 direction = work->probes->directions[i];
        ost_ray ray = ray_from(&frame, direction, node, -BACKING, probe->hidden ? COVERING : reach);
        ost_probe_hit hit = cast_from(work, node, &ray);
        if (hit.triangle < 0)
            continue;
        bool is_other = surface->shell[hit.node] != surface->shell[node];
        if (hit.distance < ost_min(reach, probe->contact.distance) &&
            (is_other || (rim >= 0 && !is_on_rim(work, hit.triangle, rim))))
            probe->contact = hit;
        ost_probe_hit *cover =
            &probe->covers[(direction.x > 0) + 2 * (direction.y > 0) + 4 * (direction.z > 0)];
        if (probe->hidden && is_other && hit.distance < cover->distance)
            *cover = hit;
    }
}

static void survey_probes(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const probe_work *work = context;
    for (int64_t p = begin; p < end; p++)
        survey_probe(work, &work->probes->items[p]);
}

typedef struct {
    int32_t probes, touching;
} tally;

/* Drops the contacts of surfaces that merely meet, such as a hand and the thigh beside it. */
static ost_status keep_attached(const ost_surface *surface, const ost_probes *probes,
                                ost_memory *memory)
{
    tally *by_rim = OST_TEMP(memory, tally, surface->node_count),
          *by_shell = OST_TEMP(memory, tally, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t p = 0; p < probes->count; p++) {
        int32_t node = probes->items[p].node, rim = probes->rims[node];
        bool touches = probes->items[p].contact.triangle >= 0;
        by_shell[surface->shell[node]].probes++, by_shell[surface->shell[node]].touching += touches;
        if (rim >= 0)
            by_rim[rim].probes++, by_rim[rim].touching += touches;
    }
    for (int32_t p = 0; p < probes->count; p++) {
        int32_t node = probes->items[p].node, rim = probes->rims[node];
        tally shell = by_shell[surface->shell[node]];
        if (shell.touching < ATTACHED * shell.probes &&
            (rim < 0 || by_rim[rim].touching < ATTACHED * by_rim[rim].probes))
            probes->items[p].contact.triangle = -1;
    }
    return OST_OK;
}

ost_status ost_place_probes(const ost_moving_skin *skin, ost_probes *probes, ost_memory *memory)
{
    const ost_surface *surface = &skin->surface;
    int32_t *scratch = OST_TEMP(memory, int32_t, surface->node_count);
    probes->items = OST_KEEP(memory, ost_probe, (int64_t)ost_min(surface->node_count, MOST_PROBES));
    probes->of_node = OST_KEEP(memory, int32_t, surface->node_count);
    probes->rims = OST_KEEP(memory, int32_t, surface->node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    spread_directions(probes->directions);
    find_rims(surface, scratch, probes->rims);
    probes->count = choose_nodes(skin, probes->rims, scratch);
    assign_nodes(skin, probes, scratch);

    for (int32_t p = 0; p < probes->count; p++)
        scratch[p] = surface->shell[probes->items[p].node];
    OST_TRY(ost_group_by_key(scratch, NULL, probes->count, surface->shell_count, &probes->by_shell,
                             memory));

    probe_work work = {skin,
                       probes,
                       {.points = surface->points,
                        .triangles = surface->triangles,
                        .triangle_count = surface->triangle_count}};
    OST_TRY(ost_build_bvh(&work.bvh, memory));
    ost_loop_run(
        &(ost_loop){.body = survey_probes, .context = &work, .count = probes->count, .grain = 128});
    return keep_attached(surface, probes, memory);
}
