/* Cyclic coordinate descent: from the tips to the root, each freedom in turn is set to what suits
 * the goals best while all else stands still (Wang and Chen 1991). It forms no Jacobian.
 *
 * After the first few sweeps each step goes past that best, which saves most of the rest. */
#include "ik/descent.h"

static const double OVERSHOOT = 1.7;
static const double LONGEST_STEP = 0.3; /* Radians; without it the last joints curl up. */

/* In chain lengths. An axis that runs nearer than this to the tip would spin to gain very little.
 */
static const double LEAST_LEVER = 0.1;
enum { OPENING_SWEEPS = 2, EXACT_SWEEPS = 6 };
enum { SWEEPS_A_TEST = 16 }; /* Of whether it has stalled. */

/* One link's view of its tips, in the frame before it. */
typedef struct {
    const ost_ik_joint *joint;
    const ost_ik_goal *goals;
    int32_t count;
    double unit;               /* Of that frame, in model space. */
    ost_vec3 *held, *aims;     /* Each tip before the link's own rotation, and its goal. */
    ost_quat *facings, *wants; /* The same for orientations. */
    double overshoot;
} view;

static double cost_at(const view *local, const ost_ik_state *state)
{
    ost_quat rotation = ost_ik_rotation(local->joint, state);
    double cost = 0;
    for (int32_t t = 0; t < local->count; t++) {
        const ost_ik_goal *goal = &local->goals[t];
        ost_vec3 point =
            ost_add(ost_ik_translation(state), ost_quat_rotate(rotation, local->held[t]));
        ost_vec3 gap =
            ost_scale(ost_sub(local->aims[t], point), goal->position_scale * local->unit);
        cost += ost_dot(gap, gap);
        if (goal->angle_scale == 0)
            continue;
        ost_quat rest =
            ost_quat_between(ost_quat_multiply(rotation, local->facings[t]), local->wants[t]);
        ost_vec3 chord = ost_scale((ost_vec3){rest.x, rest.y, rest.z}, 2 * goal->angle_scale);
        cost += ost_dot(chord, chord);
    }
    return cost;
}

/* Turned by an angle, the cost falls by a sine and a cosine of it. Slid, it is a parabola. */
static double best_amount(const view *local, const ost_ik_state *state,
                          const ost_ik_freedom *freedom)
{
    ost_quat rotation = ost_ik_rotation(local->joint, state);
    ost_vec3 axis = ost_normalize(freedom->axis);
    double sine = 0, cosine = 0;
    for (int32_t t = 0; t < local->count; t++) {
        const ost_ik_goal *goal = &local->goals[t];
        double weight = goal->position_scale * local->unit * goal->position_scale * local->unit;
        ost_vec3 from = ost_quat_rotate(rotation, local->held[t]);
        ost_vec3 to = ost_sub(local->aims[t], ost_ik_translation(state));
        if (freedom->slides) {
            sine += weight * ost_dot(axis, ost_sub(to, from));
            cosine += weight;
            continue;
        }
        sine += weight * ost_dot(axis, ost_cross(from, to));
        cosine += weight * (ost_dot(from, to) - ost_dot(from, axis) * ost_dot(to, axis));
        if (goal->angle_scale == 0)
            continue;
        ost_quat rest =
            ost_quat_between(ost_quat_multiply(rotation, local->facings[t]), local->wants[t]);
        double about = ost_dot(axis, (ost_vec3){rest.x, rest.y, rest.z});
        sine += goal->angle_scale * goal->angle_scale * 2 * rest.w * about;
        cosine += goal->angle_scale * goal->angle_scale * (rest.w * rest.w - about * about);
    }
    if (freedom->slides)
        return cosine > 0 ? sine / cosine : 0;
    return ost_clamp(local->overshoot * atan2(sine, cosine + LEAST_LEVER * LEAST_LEVER),
                     -LONGEST_STEP, LONGEST_STEP);
}

static void improve(const view *local, ost_ik_state *state)
{
    const ost_vec3 none = {0, 0, 0};
    double cost = cost_at(local, state);
    ost_ik_freedom freedoms[OST_IK_AXES];
    int count = ost_ik_freedoms(local->joint, state, freedoms);
    for (const ost_ik_freedom *freedom = freedoms; freedom < freedoms + count; freedom++) {
        /* A stiff axis goes only a part of the way. */
        double length = ost_length(freedom->axis);
        double amount =
            best_amount(local, state, freedom) * (freedom->slides ? 1 / length : length);
        ost_vec3 step = ost_scale(freedom->step, ost_clamp(amount, freedom->least, freedom->most));
        for (int attempt = 0; attempt < 2; attempt++, step = ost_scale(step, 0.3)) {
            ost_ik_state tried = *state;
            ost_ik_move(local->joint, &tried, freedom->slides ? none : step,
                        freedom->slides ? step : none);
            double after = cost_at(local, &tried);
            if (after <= cost) {
                *state = tried;
                cost = after;
                break;
            }
        }
    }
}

/* Moves the link, and the tips with it. Frames below it go out of date, but are not needed again.
 */
static void visit(ost_ik_descent *descent, int32_t l, double overshoot)
{
    ost_ik_body *body = &descent->body;
    const ost_ik_link *link = &body->chain->links[l];
    const ost_ik_frame *frame = &body->frames[l];
    ost_ik_state *state = &body->states[l];
    int64_t all = body->chain->tip_count;
    ost_vec3 *points = body->points + link->first_tip;
    ost_quat *orientations = descent->facings + 2 * all + link->first_tip;
    view local = {&link->joint,
                  descent->goals + link->first_tip,
                  link->end_tip - link->first_tip,
                  ost_length(frame->before.x),
                  descent->carried,
                  descent->carried + all,
                  descent->facings,
                  descent->facings + all,
                  overshoot};

    ost_vec3 origin =
        ost_sub(frame->head, ost_mat3_apply(&frame->before, ost_ik_translation(state)));
    ost_quat unturn = ost_quat_conjugate(ost_ik_rotation(&link->joint, state));
    for (int32_t t = 0; t < local.count; t++) {
        ost_vec3 arm = ost_mat3_unapply(&frame->before, ost_sub(points[t], frame->head));
        local.held[t] = ost_quat_rotate(unturn, arm);
        local.aims[t] = ost_mat3_unapply(&frame->before, ost_sub(local.goals[t].position, origin));
        if (!body->oriented)
            continue;
        local.facings[t] =
            ost_quat_multiply(ost_quat_conjugate(frame->orientation), orientations[t]);
        local.wants[t] = ost_quat_multiply(ost_quat_conjugate(frame->orientation_before),
                                           local.goals[t].orientation);
    }
    improve(&local, state);

    ost_quat rotation = ost_ik_rotation(&link->joint, state);
    for (int32_t t = 0; t < local.count; t++) {
        ost_vec3 arm = ost_add(ost_ik_translation(state), ost_quat_rotate(rotation, local.held[t]));
        points[t] = ost_add(origin, ost_mat3_apply(&frame->before, arm));
        if (body->oriented)
            orientations[t] = ost_quat_multiply(frame->orientation_before,
                                                ost_quat_multiply(rotation, local.facings[t]));
    }
}

/* The opening moves only the top links, and so aims the chain as a whole. Without it the last
 * joints take on every move, and over a motion they wind up. */
static void sweep_links(ost_ik_descent *descent, bool is_opening, double overshoot)
{
    const ost_ik_body *body = &descent->body;
    const ost_ik_chain *chain = body->chain;
    for (int32_t t = 0; t < chain->tip_count; t++)
        descent->facings[2 * chain->tip_count + t] = body->frames[chain->tips[t].link].orientation;
    for (int32_t l = chain->link_count - 1; l >= 0; l--) {
        const ost_ik_link *link = &chain->links[l];
        bool is_top = link->parent < 0 || !chain->links[link->parent].moves;
        if ((link->joint.turns || link->joint.slides) && (is_top || !is_opening))
            visit(descent, l, overshoot);
    }
    ost_ik_measure(descent);
}

void ost_ik_descend_by_ccd(ost_ik_descent *descent, ost_ik_effort effort)
{
    double tested = descent->cost;
    for (int32_t sweep = 1; sweep <= effort.most_iterations && !descent->reached; sweep++) {
        sweep_links(descent, sweep <= OPENING_SWEEPS, sweep <= EXACT_SWEEPS ? 1 : OVERSHOOT);
        descent->iterations++;
        if (sweep % SWEEPS_A_TEST != 0)
            continue;
        if (!(tested - descent->cost > effort.stall * tested))
            return;
        tested = descent->cost;
    }
}
