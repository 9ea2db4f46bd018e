#include "ik/along_spline.h"

#include "base/check.h"

enum { BISECTIONS = 52 };

/* The first point of the spline after parameter `*t` that is `length` from `from`, and advances
 * `*t` to it. Past the end the spline goes on along its tangent, and `*t` grows by the distance
 * from the end. */
static ost_vec3 next_joint(const ost_spline *spline, ost_vec3 from, double length, double *t)
{
    int64_t step = (int64_t)ost_min(*t * (double)OST_SPLINE_STEPS, (double)spline->step_count) + 1;
    while (step <= spline->step_count && ost_distance(spline->places[step], from) < length)
        step++;
    if (step > spline->step_count) {
        ost_vec3 end = spline->places[spline->step_count],
                 end_tangent = spline->tangents[spline->step_count];
        ost_vec3 end_to_joint = ost_sub(from, end),
                 off_tangent = ost_reject(end_to_joint, end_tangent);
        double beyond = ost_dot(end_to_joint, end_tangent) +
                        sqrt(ost_max(length * length - ost_dot(off_tangent, off_tangent), 0));
        *t = spline->segment_count + ost_max(beyond, 0);
        return ost_add_scaled(end, end_tangent, beyond);
    }
    double low = ost_max(*t, (double)(step - 1) / (double)OST_SPLINE_STEPS),
           high = (double)step / (double)OST_SPLINE_STEPS;
    for (int i = 0; i < BISECTIONS; i++) {
        *t = (low + high) / 2;
        *(ost_distance(ost_spline_at(spline, *t, 0), from) < length ? &low : &high) = *t;
    }
    return ost_spline_at(spline, *t, 0);
}

/* Places the joints, with every bone's length times `scale`. Returns whether the chain reaches the
 * spline's end. */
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
    for (int i = 0; i < BISECTIONS; i++) {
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
    ost_quat transport = ost_quat_identity();
    for (int32_t b = 0; b < fit->bone_count; b++) {
        ost_vec3 transported_dir_model =
            ost_normalize(ost_quat_rotate(transport, ost_sub(fit->points[b + 1], fit->points[b])));
        ost_vec3 placed_dir_model = ost_normalize(ost_sub(fit->placed[b + 1], fit->placed[b]));
        if (ost_length(transported_dir_model) > 0 && ost_length(placed_dir_model) > 0)
            transport = ost_quat_normalize(ost_quat_multiply(
                ost_quat_arc(transported_dir_model, placed_dir_model), transport));
        ost_quat roll = ost_quat_from_vector(
            ost_scale(placed_dir_model, fit->twist * (b + 1) / fit->bone_count));
        fit->turns[b] = ost_quat_multiply(roll, transport);
    }
    return OST_OK;
}
