#include "placement/cloud.h"

#include "base/pool.h"

enum { RAYS_PER_SIDE = 8, MAX_ROUNDS = 24 };

/* A ray starts this far off the surface, and ends beyond any body. */
static const double LIFT = 1e-4, RAY_LENGTH = 20;
static const double GOLDEN_ANGLE = 2.399963229728653;

typedef struct {
    ost_cloud_point point;
    int32_t vertex; /* -1 if the point is hidden, or outside the ball. */
} candidate;

typedef struct {
    const ost_proxy *proxy;
    const ost_cloud *cloud;
    int32_t triangle_count, *triangles; /* The triangles that may reach into the ball. */
    double *running_areas;
    ost_vec3 rays[RAYS_PER_SIDE]; /* Directions about +Z, the steepest first. */
    int64_t first;                /* The place of candidates[0] in the sequence. */
    candidate *candidates;
} sampling_work;

static void list_triangles(sampling_work *job)
{
    const ost_proxy *proxy = job->proxy;
    double area = 0;
    for (int32_t t = 0; t < proxy->bvh.triangle_count; t++) {
        const int32_t *corners = proxy->bvh.triangles[t].v;
        ost_vec3 a = proxy->points[corners[0]];
        double reach = ost_max(ost_distance(a, proxy->points[corners[1]]),
                               ost_distance(a, proxy->points[corners[2]]));
        if (ost_distance(a, job->cloud->centre) - reach <= job->cloud->radius) {
            job->running_areas[job->triangle_count] = area += proxy->areas[t];
            job->triangles[job->triangle_count++] = t;
        }
    }
}

static int32_t triangle_at(const sampling_work *job, double fraction)
{
    int32_t low = 0, high = job->triangle_count - 1;
    double area = fraction * job->running_areas[high];
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (job->running_areas[middle] < area)
            low = middle + 1;
        else
            high = middle;
    }
    return job->triangles[low];
}

/* Returns 1 or -1 for the side of the surface from which a ray escapes first, or 0 if none does.
 * The rays are laid out in the triangle's own frame, so they turn with the mesh. */
static int open_side(const sampling_work *job, ost_vec3 point, ost_vec3 normal, ost_vec3 tangent)
{
    ost_vec3 bitangent = ost_cross(normal, tangent);
    for (int i = 0; i < 2 * RAYS_PER_SIDE; i++) {
        int side = i % 2 ? -1 : 1;
        ost_vec3 ray = job->rays[i / 2];
        ost_vec3 direction = ost_add_scaled(
            ost_add_scaled(ost_scale(tangent, ray.x), bitangent, ray.y), normal, side * ray.z);
        ost_vec3 from = ost_add_scaled(point, normal, side * LIFT);
        ost_ray query = {from, ost_add_scaled(from, direction, RAY_LENGTH), OST_ANY_GROUP, -1,
                         4096};
        if (!ost_ray_is_blocked(&job->proxy->bvh, &query))
            return side;
    }
    return 0;
}

static double fraction_of(double value)
{
    return value - floor(value);
}

/* Makes the candidate at that place of a Kronecker sequence. Its first coordinate chooses the
 * triangle by area, and the other two the point in it. */
static candidate make_candidate(const sampling_work *job, int64_t index)
{
    const ost_proxy *proxy = job->proxy;
    double step = (double)index + 0.5, u = fraction_of(step * 0.7548776662466927),
           v = fraction_of(step * 0.5698402909980532);
    if (u + v > 1)
        u = 1 - u, v = 1 - v;
    ost_triangle t = proxy->bvh.triangles[triangle_at(job, fraction_of(step * 0.6180339887498949))];
    ost_vec3 a = proxy->points[t.v[0]], ab = ost_sub(proxy->points[t.v[1]], a),
             ac = ost_sub(proxy->points[t.v[2]], a);
    ost_vec3 p = ost_add_scaled(ost_add_scaled(a, ab, u), ac, v);
    if (!(ost_distance(p, job->cloud->centre) <= job->cloud->radius))
        return (candidate){.vertex = -1};
    ost_vec3 normal = ost_normalize(ost_cross(ab, ac));
    int side = open_side(job, p, normal, ost_normalize(ab));
    ost_vec3 n = ost_scale(normal, side);
    int corner = 1 - u - v >= ost_max(u, v) ? 0 : u >= v ? 1 : 2;
    return (candidate){{{(float)p.x, (float)p.y, (float)p.z}, {(float)n.x, (float)n.y, (float)n.z}},
                       side ? proxy->vertices[t.v[corner]] : -1};
}

static void make_candidates(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const sampling_work *job = context;
    for (int64_t i = begin; i < end; i++)
        job->candidates[i] = make_candidate(job, job->first + i);
}

ost_status ost_sample_cloud(const ost_proxy *proxy, const ost_cloud *cloud, int32_t *found,
                            ost_memory *memory)
{
    int32_t round_size = cloud->count / 2 + 1, count = *found = 0;
    sampling_work job = {.proxy = proxy, .cloud = cloud};
    job.triangles = OST_TEMP(memory, int32_t, proxy->bvh.triangle_count);
    job.running_areas = OST_TEMP(memory, double, proxy->bvh.triangle_count);
    job.candidates = OST_TEMP(memory, candidate, round_size);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int i = 0; i < RAYS_PER_SIDE; i++) {
        double sine = sqrt(i / (double)RAYS_PER_SIDE), turn = i * GOLDEN_ANGLE;
        job.rays[i] = (ost_vec3){sine * cos(turn), sine * sin(turn), sqrt(1 - sine * sine)};
    }
    list_triangles(&job);
    for (int round = 0; round < MAX_ROUNDS && job.triangle_count && count < cloud->count; round++) {
        job.first = (int64_t)round * round_size;
        ost_loop_run(&(ost_loop){
            .body = make_candidates, .context = &job, .count = round_size, .grain = 128});
        for (int32_t i = 0; i < round_size && count < cloud->count; i++) {
            if (job.candidates[i].vertex < 0)
                continue;
            cloud->points[count] = job.candidates[i].point;
            cloud->vertices[count++] = job.candidates[i].vertex;
        }
    }
    for (int32_t i = *found = count; count > 0 && i < cloud->count; i++) {
        cloud->points[i] = cloud->points[i - count];
        cloud->vertices[i] = cloud->vertices[i - count];
    }
    return OST_OK;
}

/* Lists the `size` points with the least distances, in rising order. */
static void list_nearest(const float *distances, int32_t count, int32_t size, int32_t *nearest)
{
    for (int32_t i = 0; i < count; i++) {
        if (i >= size && !(distances[i] < distances[nearest[size - 1]]))
            continue;
        int32_t at = i < size ? i : size - 1;
        for (; at > 0 && distances[i] < distances[nearest[at - 1]]; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = i;
    }
}

ost_status ost_group_points(const ost_cloud_point *points, int32_t count, int32_t patch_count,
                            int32_t patch_size, int32_t *members, ost_memory *memory)
{
    /* Both hold squared distances: to the latest seed, and to the nearest of all seeds. */
    float *distances = OST_TEMP(memory, float, count), *gaps = OST_TEMP(memory, float, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t patch = 0, seed = 0; patch < patch_count; patch++) {
        const float *from = points[seed].position;
        float widest = -1;
        for (int32_t i = 0; i < count; i++) {
            const float *to = points[i].position;
            float x = to[0] - from[0], y = to[1] - from[1], z = to[2] - from[2];
            distances[i] = x * x + y * y + z * z;
            gaps[i] = patch > 0 && gaps[i] < distances[i] ? gaps[i] : distances[i];
            if (gaps[i] > widest)
                widest = gaps[i], seed = i;
        }
        list_nearest(distances, count, patch_size, members + (int64_t)patch * patch_size);
    }
    return OST_OK;
}
