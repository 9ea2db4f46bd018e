#include "placement/proxy.h"

/* A mesh with more triangles is clustered into cells of this size: 7 mm on a human, so that a
 * finger is two or three cells across. */
enum { MAX_UNCLUSTERED = 100000 };
static const double CELL = 0.013;

/* Points are clamped to this range, so that a far-off speck cannot overflow a cell's index. */
static const double FARTHEST = 1e3;

static ost_status find_frame(const ost_mesh *mesh, ost_proxy *proxy, ost_error *error)
{
    if (mesh->triangle_count == 0)
        return OST_REJECT(error, "the mesh has no faces, and a skeleton is placed by the surface");
    /* Moments are taken about a point of the mesh, which may be far from the world's origin. */
    ost_vec3 pivot = mesh->vertices[mesh->triangles[0].v[0]], first_moment = {0, 0, 0};
    double area = 0, second_moment = 0;
    for (int32_t t = 0; t < mesh->triangle_count; t++) {
        const int32_t *corners = mesh->triangles[t].v;
        ost_vec3 a = ost_sub(mesh->vertices[corners[0]], pivot),
                 b = ost_sub(mesh->vertices[corners[1]], pivot),
                 c = ost_sub(mesh->vertices[corners[2]], pivot), sum = ost_add(ost_add(a, b), c);
        double own = ost_length(ost_area_vector(a, b, c));
        area += own;
        first_moment = ost_add_scaled(first_moment, sum, own / 3);
        second_moment +=
            own / 12 * (ost_dot(a, a) + ost_dot(b, b) + ost_dot(c, c) + ost_dot(sum, sum));
    }
    ost_vec3 centroid = ost_scale(first_moment, 1 / area);
    proxy->origin = ost_add(pivot, centroid);
    proxy->unit = sqrt(second_moment / area - ost_dot(centroid, centroid));
    return proxy->unit > 0 && isfinite(proxy->unit)
               ? OST_OK
               : OST_REJECT(error, "the mesh's faces have no area, so it has no surface to read");
}

typedef struct {
    const ost_mesh *mesh;
    ost_proxy *proxy;
    int32_t *point_of; /* By vertex: its point plus one, or 0 until a triangle needs it. */
    /* An open-addressed table of points plus one, hashed by cell. NULL if nothing is clustered. */
    int32_t *slots;
    uint64_t mask, *cells; /* `cells` is by point. */
} proxy_work;

static uint64_t cell_of(ost_vec3 point)
{
    const double middle = (1 << 20) + 0.5;
    return (uint64_t)(point.x / CELL + middle) << 42 | (uint64_t)(point.y / CELL + middle) << 21 |
           (uint64_t)(point.z / CELL + middle);
}

/* Returns the vertex's point. The first vertex in a cell stands for all the others. */
static int32_t point_for(const proxy_work *job, int32_t vertex)
{
    if (job->point_of[vertex])
        return job->point_of[vertex] - 1;
    ost_proxy *proxy = job->proxy;
    ost_vec3 point = ost_confine(
        ost_scale(ost_sub(job->mesh->vertices[vertex], proxy->origin), 1 / proxy->unit), FARTHEST);
    if (job->slots) {
        uint64_t cell = cell_of(point), slot = cell * 0x9E3779B97F4A7C15U >> 32 & job->mask;
        for (; job->slots[slot]; slot = (slot + 1) & job->mask) {
            if (job->cells[job->slots[slot] - 1] == cell)
                return (job->point_of[vertex] = job->slots[slot]) - 1;
        }
        job->slots[slot] = proxy->point_count + 1;
        job->cells[proxy->point_count] = cell;
    }
    proxy->points[proxy->point_count] = point;
    proxy->vertices[proxy->point_count] = vertex;
    return (job->point_of[vertex] = ++proxy->point_count) - 1;
}

/* Fills in the proxy's points and the triangles that have an area. Most of a dense mesh's arrays
 * are never touched, and so cost nothing. */
static ost_status gather(const ost_mesh *mesh, bool clusters, ost_proxy *proxy, ost_memory *memory)
{
    proxy_work job = {.mesh = mesh, .proxy = proxy, .mask = 1};
    job.point_of = OST_TEMP(memory, int32_t, mesh->vertex_count);
    if (clusters) {
        while (job.mask < (uint64_t)mesh->vertex_count * 3 / 2)
            job.mask = 2 * job.mask + 1;
        job.slots = OST_TEMP(memory, int32_t, (int64_t)job.mask + 1);
        job.cells = OST_TEMP(memory, uint64_t, mesh->vertex_count);
    }
    ost_triangle *triangles = OST_KEEP(memory, ost_triangle, mesh->triangle_count);
    proxy->areas = OST_KEEP(memory, double, mesh->triangle_count);
    proxy->points = OST_KEEP(memory, ost_vec3, mesh->vertex_count);
    proxy->vertices = OST_KEEP(memory, int32_t, mesh->vertex_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    int32_t count = proxy->point_count = 0;
    for (int32_t t = 0; t < mesh->triangle_count; t++) {
        ost_triangle own;
        for (int k = 0; k < 3; k++)
            own.v[k] = point_for(&job, mesh->triangles[t].v[k]);
        if (own.v[0] == own.v[1] || own.v[1] == own.v[2] || own.v[2] == own.v[0])
            continue;
        triangles[count] = own;
        proxy->areas[count] = ost_length(ost_triangle_area_vector(proxy->points, own)) / 2;
        count += proxy->areas[count] > 1e-14;
    }
    proxy->bvh =
        (ost_bvh){.points = proxy->points, .triangles = triangles, .triangle_count = count};
    return OST_OK;
}

ost_status ost_build_proxy(const ost_mesh *mesh, ost_proxy *proxy, ost_memory *memory,
                           ost_error *error)
{
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(find_frame(mesh, proxy, error));
    ost_memory_mark mark = ost_mark_memory(memory);
    OST_TRY(gather(mesh, mesh->triangle_count > MAX_UNCLUSTERED, proxy, memory));
    if (proxy->bvh.triangle_count == 0)
        return OST_REJECT(error, "the mesh's faces are too thin or too far apart to make a body");
    OST_TRY(ost_build_bvh(&proxy->bvh, memory));
    ost_rewind_memory(memory, mark);
    return OST_OK;
}
