#include "geom/spline.h"

#include <string.h>

#include "base/check.h"
#include "geom/bezier.h"

enum { BISECTIONS = 52 };

static double clamp_parameter(const ost_spline *spline, double t)
{
    return t > 0 ? ost_min(t, spline->segment_count) : 0;
}

ost_vec3 ost_spline_at(const ost_spline *spline, double t, int32_t derivative)
{
    t = clamp_parameter(spline, t);
    int64_t segment = t < spline->segment_count ? (int64_t)t : spline->segment_count - 1;
    double work[3 * OST_HIGHEST_SPLINE_ORDER], own = t - (double)segment;
    memcpy(work, spline->points + segment * spline->order,
           (size_t)spline->order * sizeof(ost_vec3));
    ost_casteljau(work, spline->order, 3, (ost_parameter){own, 1 - own}, derivative);
    return (ost_vec3){work[0], work[1], work[2]};
}

/* Where the derivative is zero, as at a handle of no length, a short chord gives the tangent. */
ost_vec3 ost_spline_tangent(const ost_spline *spline, double t)
{
    ost_vec3 direction = ost_spline_at(spline, t, 1);
    for (int power = -16; ost_length(direction) == 0 && power < 8; power += 4)
        direction = ost_sub(ost_spline_at(spline, t + ldexp(1, power), 0),
                            ost_spline_at(spline, t - ldexp(1, power), 0));
    return ost_length(direction) > 0 ? ost_normalize(direction) : (ost_vec3){1, 0, 0};
}

/* Returns the arc length between two parameters, by five-point Gauss-Legendre quadrature. */
static double length_between(const ost_spline *spline, double from, double to)
{
    static const double abscissae[3] = {0, 0.5384693101056831, 0.9061798459386640};
    static const double weights[3] = {0.5688888888888889, 0.4786286704993665, 0.2369268850561891};
    double sum = 0, half = (to - from) / 2;
    for (int i = -2; i <= 2; i++) {
        int k = i < 0 ? -i : i;
        sum += weights[k] *
               ost_length(ost_spline_at(spline, from + half + copysign(abscissae[k], i) * half, 1));
    }
    return sum * half;
}

static ost_vec3 reflected(ost_vec3 v, ost_vec3 mirror)
{
    mirror = ost_normalize(mirror);
    return ost_add_scaled(v, mirror, -2 * ost_dot(v, mirror));
}

static ost_vec3 transported_normal(const ost_spline *spline, int64_t step, ost_vec3 place,
                                   ost_vec3 tangent)
{
    ost_vec3 chord = ost_sub(place, spline->places[step]);
    if (ost_length(chord) < 1e-9 * (spline->lengths[step + 1] - spline->lengths[step]) ||
        ost_length(chord) == 0)
        chord = spline->tangents[step];
    ost_vec3 normal = reflected(spline->normals[step], chord);
    normal = reflected(normal, ost_sub(tangent, reflected(spline->tangents[step], chord)));
    normal = ost_reject(normal, tangent);
    return ost_length(normal) > 0.5 ? ost_normalize(normal) : ost_perpendicular(tangent);
}

ost_status ost_measure_spline(ost_spline *spline, ost_memory *memory, ost_error *error)
{
    if (spline->segment_count < 1 || spline->order < 2 || spline->order > OST_HIGHEST_SPLINE_ORDER)
        return OST_REJECT(error, "a spline needs a segment, with 2 to %d control points",
                          OST_HIGHEST_SPLINE_ORDER);
    OST_TRY(ost_check_finite("segments", (const double *)spline->points, spline->segment_count,
                             3 * (int64_t)spline->order, error));
    int64_t count = spline->step_count = (int64_t)spline->segment_count * OST_SPLINE_STEPS;
    spline->lengths = OST_KEEP(memory, double, count + 1);
    spline->places = OST_KEEP(memory, ost_vec3, count + 1);
    spline->tangents = OST_KEEP(memory, ost_vec3, count + 1);
    spline->normals = OST_KEEP(memory, ost_vec3, count + 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int64_t i = 0; i <= count; i++) {
        double t = (double)i / (double)OST_SPLINE_STEPS;
        spline->places[i] = ost_spline_at(spline, t, 0);
        spline->tangents[i] = ost_spline_tangent(spline, t);
        spline->lengths[i] = i ? spline->lengths[i - 1] +
                                     length_between(spline, t - 1.0 / (double)OST_SPLINE_STEPS, t)
                               : 0;
        spline->normals[i] =
            i ? transported_normal(spline, i - 1, spline->places[i], spline->tangents[i])
              : ost_perpendicular(spline->tangents[0]);
    }
    return OST_OK;
}

ost_vec3 ost_spline_normal(const ost_spline *spline, double t)
{
    int64_t step = (int64_t)ost_min(clamp_parameter(spline, t) * (double)OST_SPLINE_STEPS,
                                    (double)spline->step_count - 1);
    return transported_normal(spline, step, ost_spline_at(spline, t, 0),
                              ost_spline_tangent(spline, t));
}

double ost_spline_parameter(const ost_spline *spline, double length)
{
    if (!(length > 0) || length >= spline->lengths[spline->step_count])
        return length > 0 ? spline->segment_count : 0;
    int64_t step = 0;
    for (int64_t last = spline->step_count; last - step > 1;) {
        int64_t middle = (step + last) / 2;
        *(spline->lengths[middle] <= length ? &step : &last) = middle;
    }
    /* The parameter is found by Newton's method,
     * with bisection where a step would leave the bracket. */
    double start = (double)step / (double)OST_SPLINE_STEPS, low = start,
           high = low + 1.0 / (double)OST_SPLINE_STEPS, t = (low + high) / 2;
    for (int i = 0; i < BISECTIONS; i++) {
        double excess = spline->lengths[step] + length_between(spline, start, t) - length;
        if (fabs(excess) <= 1e-15 * length)
            break;
        *(excess < 0 ? &low : &high) = t;
        t -= excess / ost_max(ost_length(ost_spline_at(spline, t, 1)), 1e-300);
        t = t > low && t < high ? t : (low + high) / 2;
    }
    return t;
}

static double nearest_in_step(const ost_spline *spline, int64_t step, ost_vec3 point)
{
    double low = (double)step / (double)OST_SPLINE_STEPS,
           high = low + 1.0 / (double)OST_SPLINE_STEPS;
    for (int i = 0; i < BISECTIONS; i++) {
        double t = (low + high) / 2;
        bool nears =
            ost_dot(ost_sub(ost_spline_at(spline, t, 0), point), ost_spline_at(spline, t, 1)) < 0;
        *(nears ? &low : &high) = t;
    }
    return (low + high) / 2;
}

double ost_spline_nearest(const ost_spline *spline, ost_vec3 point)
{
    double least = INFINITY, best = 0;
    for (int64_t i = 0; i <= spline->step_count; i++) {
        if (ost_distance(spline->places[i], point) < least)
            least = ost_distance(spline->places[i], point),
            best = (double)i / (double)OST_SPLINE_STEPS;
    }
    for (int64_t i = 0; i < spline->step_count; i++) {
        double ends =
            ost_distance(spline->places[i], point) + ost_distance(spline->places[i + 1], point);
        if (ends - (spline->lengths[i + 1] - spline->lengths[i]) >= 2 * least)
            continue;
        double t = nearest_in_step(spline, i, point),
               gap = ost_distance(ost_spline_at(spline, t, 0), point);
        if (gap < least)
            least = gap, best = t;
    }
    return best;
}
