/* Cyclic coordinate descent (Wang and Chen 1991): from the tips to the root, each degree of freedom
 * in turn takes the value that minimises the cost while all others stand still.
 * No Jacobian is formed.
 *
 * Sweeps converge linearly, and slowly where a chain is nearly straight or at its limits. So each
 * is followed by an extrapolation from the last few, which saves most of them. */
#include "ik/extrapolate.h"

/* The longest step in radians. Without this limit the last joints of a chain curl up. */
static const double MAX_STEP = 0.3;

/* Damps the rotation about an axis that passes within this many chain lengths of the tip. Such a
 * joint would otherwise spin far to gain very little. */
static const double MIN_LEVER = 0.1;
/* A step is skipped if it promises under this fraction of what its link has just gained. */
static const double MIN_GAIN = 0.1;
enum { OPENING_SWEEPS = 2 };
enum { STALL_INTERVAL = 16 }; /* How often the descent is tested for a stall. */

/* One link's subproblem: the tips that the link carries, and their goals. Arrays are by tip. */
typedef struct {
    const ost_ik_joint *joint;
    const ost_ik_goal *goals;
    int32_t count;
    /* The model-space length of one unit of the link's base space. */
    double unit;
    ost_vec3 *tips_unrotated; /* In base space, from the head, without the link's rotation. */
    ost_vec3 *goals_base;
    ost_quat *orientations_local, *goal_orientations_base;
} link_work;

/* Here and below, `rotation` is that of `state`. */
static inline double cost_at(const link_work *work, const ost_ik_state *state, ost_quat rotation)
{
    double cost = 0;
    for (int32_t t = 0; t < work->count; t++) {
        const ost_ik_goal *goal = &work->goals[t];
        ost_vec3 point =
            ost_add(ost_ik_translation(state), ost_quat_rotate(rotation, work->tips_unrotated[t]));
        ost_vec3 gap =
            ost_scale(ost_sub(work->goals_base[t], point), goal->position_scale * work->unit);
        cost += ost_dot(gap, gap);
        if (goal->angle_scale == 0)
            continue;
        ost_quat remaining =
            ost_quat_between(ost_quat_multiply(rotation, work->orientations_local[t]),
                             work->goal_orientations_base[t]);
        ost_vec3 chord =
            ost_scale((ost_vec3){remaining.x, remaining.y, remaining.z}, 2 * goal->angle_scale);
        cost += ost_dot(chord, chord);
    }
    return cost;
}

/* The angle of (cosine, sine), within MAX_STEP of 0. Over that range, the Pade approximant of the
 * arc tangent is right to 1e-5. */
static inline double clamped_angle(double sine, double cosine)
{
    if (!(fabs(sine) < tan(MAX_STEP) * cosine))
        return sine == 0 && cosine == 0 ? 0 : copysign(MAX_STEP, sine);
    double tangent = sine / cosine, square = tangent * tangent;
    return tangent * (15 + 4 * square) / (15 + 9 * square);
}

/* The step along one degree of freedom that minimises the cost, clamped for a rotation.
 * The cost is a sinusoid in the angle of a rotation, and a parabola in the length of a slide.
 * `slope` gets half of the rate at which the cost falls at the start of the step. */
static double best_amount(const link_work *work, const ost_ik_state *state, ost_quat rotation,
                          const ost_ik_dof *dof, double *slope)
{
    ost_vec3 axis_base = ost_normalize(dof->axis_base);
    double sine = 0, cosine = 0;
    for (int32_t t = 0; t < work->count; t++) {
        const ost_ik_goal *goal = &work->goals[t];
        double weight = goal->position_scale * work->unit * goal->position_scale * work->unit;
        ost_vec3 tip_base = ost_quat_rotate(rotation, work->tips_unrotated[t]);
        ost_vec3 goal_base = ost_sub(work->goals_base[t], ost_ik_translation(state));
        if (dof->slides) {
            sine += weight * ost_dot(axis_base, ost_sub(goal_base, tip_base));
            cosine += weight;
            continue;
        }
        sine += weight * ost_dot(axis_base, ost_cross(tip_base, goal_base));
        cosine += weight * (ost_dot(tip_base, goal_base) -
                            ost_dot(tip_base, axis_base) * ost_dot(goal_base, axis_base));
        if (goal->angle_scale == 0)
            continue;
        ost_quat remaining =
            ost_quat_between(ost_quat_multiply(rotation, work->orientations_local[t]),
                             work->goal_orientations_base[t]);
        double about = ost_dot(axis_base, (ost_vec3){remaining.x, remaining.y, remaining.z});
        sine += goal->angle_scale * goal->angle_scale * 2 * remaining.w * about;
        cosine +=
            goal->angle_scale * goal->angle_scale * (remaining.w * remaining.w - about * about);
    }
    *slope = sine;
    if (dof->slides)
        return cosine > 0 ? sine / cosine : 0;
    return clamped_angle(sine, cosine + MIN_LEVER * MIN_LEVER);
}

/* Steps along each degree of freedom in turn, and returns the new rotation. */
static ost_quat improve(const link_work *work, ost_ik_state *state, ost_quat rotation)
{
    const ost_vec3 none = {0, 0, 0};
    double cost = cost_at(work, state, rotation), first_cost = cost;
    ost_ik_dof dofs[OST_IK_AXES];
    int count = ost_ik_list_dofs(work->joint, state, dofs);
    for (const ost_ik_dof *dof = dofs; dof < dofs + count; dof++) {
        /* A stiff axis is shorter than 1, and so takes only a part of the best step. */
        double length = ost_length(dof->axis_base), slope;
        double amount =
            best_amount(work, state, rotation, dof, &slope) * (dof->slides ? 1 / length : length);
        amount = ost_clamp(amount, dof->min_amount, dof->max_amount);
        if (slope * amount * length <= MIN_GAIN * (first_cost - cost))
            continue;
        ost_vec3 step = ost_scale(dof->step, amount);
        for (int attempt = 0; attempt < 2; attempt++, step = ost_scale(step, 0.3)) {
            ost_ik_state tried = *state;
            ost_ik_move(work->joint, &tried, dof->slides ? none : step, dof->slides ? step : none);
            ost_quat turned = ost_ik_rotation(work->joint, &tried);
            double after = cost_at(work, &tried, turned);
            if (after <= cost) {
                *state = tried;
                rotation = turned;
                cost = after;
                break;
            }
        }
    }
    return rotation;
}

/* Solves link `l`, and moves its tips with it. The frames below the link go out of date, but the
 * sweep does not read them again. */
static void solve_link(ost_ik_descent *descent, int32_t l)
{
    ost_ik_pose *pose = &descent->pose;
    const ost_ik_link *link = &pose->chain->links[l];
    const ost_ik_frame *frame = &pose->frames[l];
    ost_ik_state *state = &pose->states[l];
    int64_t tip_count = pose->chain->tip_count;
    ost_vec3 *points = pose->points + link->first_tip;
    ost_quat *orientations = descent->ccd_orientations + 2 * tip_count + link->first_tip;
    link_work work = {&link->joint,
                      descent->goals + link->first_tip,
                      link->end_tip - link->first_tip,
                      ost_length(frame->base_to_model.x),
                      descent->ccd_points,
                      descent->ccd_points + tip_count,
                      descent->ccd_orientations,
                      descent->ccd_orientations + tip_count};

    ost_vec3 origin_model =
        ost_sub(frame->head, ost_mat3_apply(&frame->base_to_model, ost_ik_translation(state)));
    ost_quat rotation = ost_ik_rotation(&link->joint, state);
    ost_quat inverse_rotation = ost_quat_conjugate(rotation);
    for (int32_t t = 0; t < work.count; t++) {
        ost_vec3 tip_base =
            ost_mat3_unapply(&frame->base_to_model, ost_sub(points[t], frame->head));
        work.tips_unrotated[t] = ost_quat_rotate(inverse_rotation, tip_base);
        work.goals_base[t] =
            ost_mat3_unapply(&frame->base_to_model, ost_sub(work.goals[t].position, origin_model));
        if (!pose->oriented)
            continue;
        work.orientations_local[t] =
            ost_quat_multiply(ost_quat_conjugate(frame->orientation), orientations[t]);
        work.goal_orientations_base[t] = ost_quat_multiply(
            ost_quat_conjugate(frame->base_orientation), work.goals[t].orientation);
    }

    rotation = improve(&work, state, rotation);
    for (int32_t t = 0; t < work.count; t++) {
        ost_vec3 tip_base =
            ost_add(ost_ik_translation(state), ost_quat_rotate(rotation, work.tips_unrotated[t]));
        points[t] = ost_add(origin_model, ost_mat3_apply(&frame->base_to_model, tip_base));
        if (pose->oriented)
            orientations[t] = ost_quat_multiply(
                frame->base_orientation, ost_quat_multiply(rotation, work.orientations_local[t]));
    }
}

/* An opening sweep moves only the top links, and so aims the chain as a whole. Without one the last
 * joints take on every move, and wind up over the frames of a motion. */
static void sweep_links(ost_ik_descent *descent, bool is_opening)
{
    const ost_ik_pose *pose = &descent->pose;
    const ost_ik_chain *chain = pose->chain;
    for (int32_t t = 0; t < chain->tip_count; t++)
        descent->ccd_orientations[2 * chain->tip_count + t] =
            pose->frames[chain->tips[t].link].orientation;
    for (int32_t l = chain->link_count - 1; l >= 0; l--) {
        const ost_ik_link *link = &chain->links[l];
        bool is_top = link->parent < 0 || !chain->links[link->parent].moves;
        if ((link->joint.turns || link->joint.slides) && (is_top || !is_opening))
            solve_link(descent, l);
    }
    ost_ik_measure(descent);
}

void ost_ik_descend_by_ccd(ost_ik_descent *descent, ost_ik_stopping stopping)
{
    double tested = descent->cost;
    /* Extrapolation starts at this sweep. When it fails, as it does if a goal is out of reach, it
     * starts afresh after a pause that grows with the failures in a row. */
    int32_t first_step = OPENING_SWEEPS + 1, failures = 0;
    for (int32_t sweep = 1; sweep <= stopping.max_iterations && !descent->reached; sweep++) {
        if (sweep >= first_step)
            ost_ik_begin_step(descent, sweep - first_step);
        sweep_links(descent, sweep <= OPENING_SWEEPS);
        if (sweep >= first_step && !descent->reached) {
            failures = ost_ik_extrapolate(descent, sweep - first_step) ? 0 : failures + 1;
            if (failures > 0 && sweep < INT32_MAX - failures)
                first_step = sweep + failures;
        }
        descent->iterations++;
        if (sweep % STALL_INTERVAL != 0)
            continue;
        if (!(tested - descent->cost > stopping.stall * tested))
            return;
        tested = descent->cost;
    }
}
