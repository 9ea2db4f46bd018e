#include "ik/joint.h"

static const double LIMIT_TOLERANCE = 1e-9;

static void set_up_ellipse(ost_ik_joint *joint)
{
    /* Each quadrant of the ellipse has its own radii. A radius that is zero or infinite is left out
     * of the ellipse, and `low` and `high` alone limit that direction. */
    for (int swing_axis = 0; swing_axis < 2; swing_axis++) {
        double low = joint->low[2 * swing_axis], high = joint->high[2 * swing_axis];
        double centre = joint->centre[swing_axis] = ost_clamp(0, low, high);
        joint->inverse_radius[swing_axis][0] =
            centre - low > LIMIT_TOLERANCE ? 1 / (centre - low) : 0;
        joint->inverse_radius[swing_axis][1] =
            high - centre > LIMIT_TOLERANCE ? 1 / (high - centre) : 0;
    }
}

/* The state for a rotation that is given about the axes of the limits. */
static ost_ik_state coordinates_of(const ost_ik_joint *joint, ost_quat rotation,
                                   ost_vec3 translation)
{
    ost_quat q = ost_quat_scale(ost_quat_normalize(rotation), rotation.w < 0 ? -1 : 1);
    double about_y = q.y / (1 + q.w);
    if (joint->kind != OST_IK_BALL) {
        ost_quat twist = ost_quat_normalize((ost_quat){q.w, 0, q.y, 0});
        q = ost_quat_multiply(q, ost_quat_conjugate(twist));
        about_y = twist.y / (1 + twist.w);
    }
    return (ost_ik_state){
        {q.x / (1 + q.w), about_y, q.z / (1 + q.w), translation.x, translation.y, translation.z}};
}

static void set_up_frame(const ost_ik_settings *settings, ost_ik_joint *joint)
{
    ost_quat axes = ost_quat_normalize(settings->axes);
    ost_quat neutral = ost_quat_normalize(settings->neutral);
    joint->framed = fabs(axes.w) < 1 || fabs(neutral.w) < 1;
    joint->before = ost_quat_multiply(neutral, axes);
    joint->after = ost_quat_conjugate(axes);
}

static void set_up_preference(const double angles[3], ost_ik_joint *joint)
{
    joint->prefers = joint->turns && !isnan(angles[0] + angles[1] + angles[2]);
    if (!joint->prefers)
        return;
    ost_quat swing = ost_quat_from_vector((ost_vec3){angles[0], 0, angles[2]});
    ost_quat twist = ost_quat_from_vector((ost_vec3){0, angles[1], 0});
    joint->preferred = coordinates_of(joint, ost_quat_multiply(swing, twist), (ost_vec3){0, 0, 0});
    ost_ik_clamp(joint, &joint->preferred);
}

static double bound_of(double angle, bool limited, bool as_sine, double otherwise)
{
    angle = ost_clamp(angle, -OST_PI, OST_PI);
    return !limited ? otherwise : as_sine ? sin(angle / 2) : tan(angle / 4);
}

void ost_ik_set_up_joint(const ost_ik_settings *settings, double length, ost_ik_joint *joint)
{
    const double *low = settings->low, *high = settings->high;
    bool limited[3];
    for (int a = 0; a < 3; a++)
        limited[a] = high[a] - low[a] < 2 * OST_PI - 1e-6;
    *joint = (ost_ik_joint){.kind = OST_IK_HINGE, .yields = settings->yields != 0};
    if (low[0] < high[0] && low[2] < high[2])
        joint->kind = limited[0] || limited[1] || limited[2] ? OST_IK_CONE : OST_IK_BALL;

    for (int a = 0; a < OST_IK_AXES; a++) {
        bool sine = joint->kind == OST_IK_CONE && a != 1;
        joint->low[a] = a < 3 ? bound_of(low[a], limited[a], sine, -INFINITY) : low[a];
        joint->high[a] = a < 3 ? bound_of(high[a], limited[a], sine, INFINITY) : high[a];
        double mobility =
            low[a] < high[a] ? sqrt(1 - ost_clamp(settings->stiffness[a], -99, 1)) : 0;
        joint->mobility[a] = a < 3 ? mobility : mobility * length;
        joint->inverse_mobility[a] = mobility > 0 ? 1 / joint->mobility[a] : 0;
        joint->turns |= a < 3 && (mobility > 0 || limited[a]);
        joint->slides |= a >= 3 && mobility > 0;
    }
    if (joint->kind == OST_IK_CONE)
        set_up_ellipse(joint);
    set_up_frame(settings, joint);
    set_up_preference(settings->preferred, joint);
}

ost_ik_state ost_ik_state_of(const ost_ik_joint *joint, ost_quat rotation, ost_vec3 translation)
{
    if (joint->framed)
        rotation = ost_quat_multiply(ost_quat_conjugate(joint->before),
                                     ost_quat_between(joint->after, rotation));
    return coordinates_of(joint, rotation, translation);
}

/* Returns the swing's squared elliptical radius, which is 1 on the rim. By swing axis, `scaled`
 * gets the offset from the centre over the radius, and `inverse` gets 1 over the radius. */
static inline double place_in_ellipse(const ost_ik_joint *joint, const double sines[2],
                                      double scaled[2], double inverse[2])
{
    for (int swing_axis = 0; swing_axis < 2; swing_axis++) {
        double offset = sines[swing_axis] - joint->centre[swing_axis];
        inverse[swing_axis] = joint->inverse_radius[swing_axis][offset > 0];
        scaled[swing_axis] = offset * inverse[swing_axis];
    }
    return scaled[0] * scaled[0] + scaled[1] * scaled[1];
}

void ost_ik_admit(ost_ik_joint *joint, const ost_ik_state *state)
{
    const double *u = state->u;
    double values[3] = {u[0], u[1], u[2]};
    if (joint->kind == OST_IK_CONE) {
        ost_quat swing = ost_ik_unproject(u[0], 0, u[2]);
        double sines[2] = {swing.x, swing.z}, scaled[2], inverse[2];
        double radius = sqrt(place_in_ellipse(joint, sines, scaled, inverse));
        for (int swing_axis = 0; swing_axis < 2; swing_axis++) {
            /* Only the quadrant that holds the swing grows. */
            double centre = joint->centre[swing_axis], sine = sines[swing_axis];
            double *bound = sine > centre ? joint->high : joint->low;
            if (radius > 1 && inverse[swing_axis] > 0) {
                joint->inverse_radius[swing_axis][sine > centre] /= radius;
                bound[2 * swing_axis] =
                    ost_clamp(centre + (bound[2 * swing_axis] - centre) * radius, -1, 1);
            }
        }
        values[0] = swing.x;
        values[2] = swing.z;
    }
    for (int a = 0; a < 3; a++) {
        bool locked = joint->low[a] == joint->high[a];
        joint->low[a] = locked ? values[a] : ost_min(joint->low[a], values[a]);
        joint->high[a] = locked ? values[a] : ost_max(joint->high[a], values[a]);
    }
}

static void clamp_cone(const ost_ik_joint *joint, double *u)
{
    ost_quat swing = ost_ik_unproject(u[0], 0, u[2]);
    double sines[2] = {swing.x, swing.z}, scaled[2], inverse[2];
    double radius = place_in_ellipse(joint, sines, scaled, inverse);
    for (int swing_axis = 0; swing_axis < 2; swing_axis++) {
        if (radius > 1 && inverse[swing_axis] > 0)
            sines[swing_axis] = joint->centre[swing_axis] +
                                (sines[swing_axis] - joint->centre[swing_axis]) / sqrt(radius);
        sines[swing_axis] =
            ost_clamp(sines[swing_axis], joint->low[2 * swing_axis], joint->high[2 * swing_axis]);
    }
    if (sines[0] == swing.x && sines[1] == swing.z)
        return;
    double cosine = sqrt(ost_max(1 - sines[0] * sines[0] - sines[1] * sines[1], 0));
    u[0] = sines[0] / (1 + cosine);
    u[2] = sines[1] / (1 + cosine);
}

/* Past a half turn, switches to the shadow coordinates -u / |u|^2, which are the same rotation by
 * the shorter arc. */
static void take_shorter_arc(double *x, double *y, double *z)
{
    double square = *x * *x + *y * *y + *z * *z;
    if (square > 1) {
        *x /= -square;
        *y /= -square;
        *z /= -square;
    }
}

void ost_ik_clamp(const ost_ik_joint *joint, ost_ik_state *state)
{
    double *u = state->u, none = 0;
    for (int a = 3; joint->slides && a < OST_IK_AXES; a++)
        u[a] = ost_clamp(u[a], joint->low[a], joint->high[a]);
    if (joint->kind == OST_IK_BALL) {
        take_shorter_arc(&u[0], &u[1], &u[2]);
        return;
    }
    for (int a = 0; a < 3; a++) {
        if (a == 1 || joint->kind == OST_IK_HINGE)
            u[a] = ost_clamp(u[a], joint->low[a], joint->high[a]);
    }
    take_shorter_arc(&none, &u[1], &none);
    take_shorter_arc(&u[0], &none, &u[2]);
    if (joint->kind == OST_IK_CONE)
        clamp_cone(joint, u);
}

/* The rotation vector that a step of the coordinates makes: the step, rotated by half of
 * `rotation`. `half_secant` is 1 / (1 + w), which is (1 + |u|^2) / 2. */
static inline ost_vec3 axis_of_step(ost_quat rotation, double half_secant, ost_vec3 step)
{
    ost_vec3 vector = {rotation.x, rotation.y, rotation.z};
    ost_vec3 across = ost_cross(vector, step);
    return ost_add_scaled(ost_add(step, across), ost_cross(vector, across), half_secant);
}

/* The degree of freedom of axis `a`, whose coordinate is `value`. `rate` is how many radians or
 * lengths one unit of the coordinate is. */
static inline ost_ik_dof along_axis(const ost_ik_joint *joint, int a, double value, double rate)
{
    double mobility = joint->mobility[a], units = rate * joint->inverse_mobility[a];
    ost_vec3 step = {a % 3 == 0 ? mobility : 0, a % 3 == 1 ? mobility : 0,
                     a % 3 == 2 ? mobility : 0};
    return (ost_ik_dof){a >= 3, step, step, (joint->low[a] - value) * units,
                        (joint->high[a] - value) * units};
}

static int cone_dofs(const ost_ik_joint *joint, ost_quat swing, double half_secant,
                     ost_ik_dof *dofs)
{
    double sines[2] = {swing.x, swing.z}, scaled[2], inverse[2];
    double radius = place_in_ellipse(joint, sines, scaled, inverse);
    bool on_straight_edge = false;
    int count = 0;
    for (int swing_axis = 0; swing_axis < 2; swing_axis++) {
        int a = 2 * swing_axis;
        /* The angle's derivative by the sine, to first order. */
        double rate = 2 + 2 * sines[swing_axis] * sines[swing_axis] * half_secant;
        if (joint->mobility[a] > 0)
            dofs[count++] = along_axis(joint, a, sines[swing_axis], rate);
        on_straight_edge |= fabs(sines[swing_axis] - joint->centre[swing_axis]) < LIMIT_TOLERANCE &&
                            (joint->centre[swing_axis] == joint->low[a] ||
                             joint->centre[swing_axis] == joint->high[a]);
    }
    if (count < 2 || on_straight_edge || radius < 0.5)
        return count;
    radius = sqrt(radius);

    /* The gradient of the elliptical radius: by the sines, and then by the two swings. */
    double slope[2] = {scaled[0] * inverse[0] / radius, scaled[1] * inverse[1] / radius};
    double shared = (slope[0] * sines[0] + slope[1] * sines[1]) * half_secant;
    double x = (slope[0] - shared * sines[0]) / 2 * joint->mobility[0];
    double z = (slope[1] - shared * sines[1]) / 2 * joint->mobility[2];
    double speed = sqrt(x * x + z * z);
    if (speed < 1e-9)
        return count;
    ost_vec3 across_rim = {x / speed * joint->mobility[0], 0, z / speed * joint->mobility[2]};
    ost_vec3 along_rim = {-z / speed * joint->mobility[0], 0, x / speed * joint->mobility[2]};
    dofs[0] =
        (ost_ik_dof){false, across_rim, across_rim, -INFINITY, ost_max(1 - radius, 0) / speed};
    dofs[1] = (ost_ik_dof){false, along_rim, along_rim, -INFINITY, INFINITY};
    return count;
}

int ost_ik_list_dofs(const ost_ik_joint *joint, const ost_ik_state *state,
                     ost_ik_dof dofs[OST_IK_AXES])
{
    const double *u = state->u;
    bool ball = joint->kind == OST_IK_BALL;
    ost_quat swing = ost_ik_unproject(u[0], ball ? u[1] : 0, u[2]);
    double half_secant = (1 + u[0] * u[0] + (ball ? u[1] * u[1] : 0) + u[2] * u[2]) / 2;
    int count = joint->kind == OST_IK_CONE ? cone_dofs(joint, swing, half_secant, dofs) : 0;
    for (int a = 0; joint->kind != OST_IK_CONE && a < 3; a += ball ? 1 : 2) {
        if (joint->mobility[a] > 0)
            dofs[count++] = along_axis(joint, a, u[a], 2 + 2 * swing.w);
    }
    for (int f = 0; f < count; f++)
        dofs[f].axis_base = axis_of_step(swing, half_secant, dofs[f].step);
    if (!ball && joint->mobility[1] > 0) {
        dofs[count] = along_axis(joint, 1, u[1], 4 / (1 + u[1] * u[1]));
        dofs[count].axis_base = ost_quat_rotate(swing, dofs[count].step);
        count++;
    }
    for (int f = 0; joint->framed && f < count; f++)
        dofs[f].axis_base = ost_quat_rotate(joint->before, dofs[f].axis_base);
    for (int a = 3; joint->slides && a < OST_IK_AXES; a++) {
        if (joint->mobility[a] > 0)
            dofs[count++] = along_axis(joint, a, u[a], 1);
    }
    return count;
}

void ost_ik_move(const ost_ik_joint *joint, ost_ik_state *state, ost_vec3 turn, ost_vec3 slide)
{
    double *u = state->u;
    double swing = (1 + u[0] * u[0] + u[2] * u[2]) / 4, twist = (1 + u[1] * u[1]) / 4;
    if (joint->kind == OST_IK_BALL)
        swing = twist = swing + twist - 0.25;
    *state = (ost_ik_state){{u[0] + swing * turn.x, u[1] + twist * turn.y, u[2] + swing * turn.z,
                             u[3] + slide.x, u[4] + slide.y, u[5] + slide.z}};
    ost_ik_clamp(joint, state);
}

void ost_ik_perturb(const ost_ik_joint *joint, ost_ik_state *state, double angle)
{
    ost_ik_dof dofs[OST_IK_AXES];
    ost_vec3 turn = {0, 0, 0};
    for (int f = ost_ik_list_dofs(joint, state, dofs) - 1; f >= 0; f--) {
        double amount = (dofs[f].max_amount >= -dofs[f].min_amount ? angle : -angle) / (1 + 4 * f);
        turn = ost_add_scaled(turn, dofs[f].step, dofs[f].slides ? 0 : amount);
    }
    ost_ik_move(joint, state, turn, (ost_vec3){0, 0, 0});
}

void ost_ik_scatter(const ost_ik_joint *joint, ost_ik_state *state, const double places[3],
                    double spread)
{
    for (int a = 0; a < 3; a++) {
        double range[2] = {joint->low[a], joint->high[a]},
               wanted = state->u[a] + places[a] * spread / 4;
        if (isfinite(range[0])) {
            for (int end = 0; joint->kind == OST_IK_CONE && a != 1 && end < 2; end++)
                range[end] /= 1 + sqrt(1 - range[end] * range[end]);
            wanted = range[0] + (range[1] - range[0]) * (places[a] + 1) / 2;
        }
        state->u[a] += joint->mobility[a] * (wanted - state->u[a]);
    }
    ost_ik_clamp(joint, state);
}
