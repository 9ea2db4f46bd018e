#include "placement/probes.h"

#include "base/check.h"
#include "base/pool.h"

enum { SPOKES = 16, SPHERE_RAYS = 48, CENTRING_STEPS = 3 };
static const double RAY_LENGTH = 20, FARTHEST = 1e4;

typedef struct {
    const ost_proxy *proxy;
    const ost_vec3 *points, *axes;
    double reach;
    ost_section *sections;
    ost_vec3 *nearest;
} probing_work;

/* Returns how far the surface is along `direction`, or infinity if it is beyond `reach`. */
static double free_path(const ost_proxy *proxy, ost_vec3 from, ost_vec3 direction, double reach)
{
    ost_ray ray = {from, ost_add_scaled(from, direction, reach), OST_ANY_GROUP, -1, 4096};
    ost_hit hit = ost_first_hit(&proxy->bvh, &ray);
    return hit.triangle < 0 ? INFINITY : hit.fraction * reach;
}

static double enclosure_of(const ost_proxy *proxy, ost_vec3 point)
{
    int hits = 0;
    for (int i = 0; i < SPHERE_RAYS; i++) { /* The directions are a Fibonacci lattice. */
        double z = 1 - (2 * i + 1.0) / (double)SPHERE_RAYS, r = sqrt(1 - z * z),
               turn = i * 2.39996323;
        ost_vec3 direction = {r * cos(turn), r * sin(turn), z};
        hits += isfinite(free_path(proxy, point, direction, RAY_LENGTH));
    }
    return hits / (double)SPHERE_RAYS;
}

/* Moves the section's middle towards the midpoints of the chords through it. A few chords may leave
 * through a hole. Returns false if more do. */
static bool centre_on_chords(const probing_work *job, ost_vec3 axis, ost_section *section)
{
    ost_vec3 u = ost_perpendicular(axis), v = ost_cross(axis, u), shift = {0, 0, 0};
    int chords = 0;
    double length = 0;
    for (int i = 0; i < SPOKES / 2; i++) {
        double turn = 2 * OST_PI * (i + 0.5) / (double)SPOKES;
        ost_vec3 spoke = ost_add_scaled(ost_scale(u, cos(turn)), v, sin(turn));
        double ahead = free_path(job->proxy, section->middle, spoke, job->reach);
        double behind = free_path(job->proxy, section->middle, ost_scale(spoke, -1), job->reach);
        if (!isfinite(ahead + behind))
            continue;
        shift = ost_add_scaled(shift, spoke, ahead - behind);
        length += ahead + behind, chords++;
    }
    if (chords < SPOKES / 2 - 2)
        return false;
    section->middle = ost_add_scaled(section->middle, shift, 1.0 / chords);
    section->radius = length / (2 * chords);
    return true;
}

static void measure_range(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const probing_work *job = context;
    for (int64_t i = begin; i < end; i++) {
        ost_vec3 point = ost_confine(job->points[i], FARTHEST), axis = ost_normalize(job->axes[i]);
        ost_section section = job->sections[i] =
            (ost_section){enclosure_of(job->proxy, point), point, 0};
        for (int step = 0; step < CENTRING_STEPS && ost_length(axis) > 0; step++) {
            if (!centre_on_chords(job, axis, &section))
                break;
            job->sections[i] = section;
        }
    }
}

ost_status ost_measure_sections(const ost_proxy *proxy, const ost_vec3 *points,
                                const ost_vec3 *axes, int32_t count, double reach,
                                ost_section *sections, ost_error *error)
{
    OST_TRY(ost_check_finite("points", (const double *)points, count, 3, error));
    OST_TRY(ost_check_finite("axes", (const double *)axes, count, 3, error));
    probing_work job = {proxy, points, axes, ost_clamp(reach, 0, RAY_LENGTH), sections, NULL};
    ost_loop_run(&(ost_loop){.body = measure_range, .context = &job, .count = count, .grain = 4});
    return OST_OK;
}

static void project_range(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const probing_work *job = context;
    for (int64_t i = begin; i < end; i++)
        job->nearest[i] =
            ost_nearest_point(&job->proxy->bvh, ost_confine(job->points[i], FARTHEST)).point;
}

ost_status ost_project_points(const ost_proxy *proxy, const ost_vec3 *points, int32_t count,
                              ost_vec3 *nearest, ost_error *error)
{
    OST_TRY(ost_check_finite("points", (const double *)points, count, 3, error));
    probing_work job = {.proxy = proxy, .points = points, .nearest = nearest};
    ost_loop_run(&(ost_loop){.body = project_range, .context = &job, .count = count, .grain = 64});
    return OST_OK;
}
