#include "ik/along_spline.h"

#include "base/check.h"

enum { HALVINGS = 52 };

/* The first place after `*t` that is `length` from `from`. Past the end, `*t` counts the way
 * beyond it instead. */
static ost_vec3 next_joint(const ost_spline *spline, ost_vec3 from, double length, double *t)
{
    int64_t step = (int64_t)ost_min(*t * (double)OST_SPLINE_STEPS, (double)spline->step_count) + 1;
    while (step <= spline->step_count && ost_distance(spline->places[step], from) < length)
        step++;
    if (step > spline->step_count) {
        ost_vec3 end = spline->places[spline->step_count],
                 way = spline->tangents[spline->step_count];
        ost_vec3 back = ost_sub(from, end), aside = ost_reject(back, way);
        double beyond =
            ost_dot(back, way) + sqrt(ost_max(length * length - ost_dot(aside, aside), 0));
        *t = spline->segment_count + ost_max(beyond, 0);
        return ost_add_scaled(end, way, beyond);
    }
    double low = ost_max(*t, (double)(step - 1) / (double)OST_SPLINE_STEPS),
           high = (double)step / (double)OST_SPLINE_STEPS;
    for (int i = 0; i < HALVINGS; i++) {
        *t = (low + high) / 2;
        *(ost_distance(ost_spline_at(spline, *t, 0), from) < length ? &low : &high) = *t;
    }
    return ost_spline_at(spline, *t, 0);
}

/* Whether it runs off the end. */
static bool place_joints(const ost_spline_fit *fit, const ost_spline *spline, double scale)
{
    double t = 0;
    fit->placed[0] = spline->places[0];
    for (int32_t b = 0; b < fit->bone_count; b++)
        fit->placed[b + 1] = next_joint(
            spline, fit->placed[b], scale * ost_distance(fit->points[b], fit->points[b + 1]), &t);
    return t >= spline->segment_count;
}

static double scale_to_fit(const ost_spline_fit *fit, const ost_spline *spline)
{
    double length = 1e-100, low = 0;
    for (int32_t b = 0; b < fit->bone_count; b++)
        length += ost_distance(fit->points[b], fit->points[b + 1]);
    double high = spline->lengths[spline->step_count] / length;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(place_joints(fit, spline, middle) ? &high : &low) = middle;
    }
    return low;
}

ost_status ost_fit_to_spline(const ost_spline_fit *fit, const ost_spline *spline, ost_error *error)
{
    OST_TRY(ost_check_finite("start", (const double *)fit->points, fit->bone_count + 1, 3, error));
    OST_TRY(ost_check_finite("twist", &fit->twist, 1, 1, error));
    place_joints(fit, spline, fit->stretch ? scale_to_fit(fit, spline) : 1);
    ost_quat turn = ost_quat_identity();
    for (int32_t b = 0; b < fit->bone_count; b++) {
        ost_vec3 was =
            ost_normalize(ost_quat_rotate(turn, ost_sub(fit->points[b + 1], fit->points[b])));
        ost_vec3 is = ost_normalize(ost_sub(fit->placed[b + 1], fit->placed[b]));
        if (ost_length(was) > 0 && ost_length(is) > 0)
            turn = ost_quat_normalize(ost_quat_multiply(ost_quat_arc(was, is), turn));
        ost_quat roll = ost_quat_from_vector(ost_scale(is, fit->twist * (b + 1) / fit->bone_count));
        fit->turns[b] = ost_quat_multiply(roll, turn);
    }
    return OST_OK;
}
