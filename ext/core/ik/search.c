#include "ik/search.h"

/* A descent that gains less than this an iteration is given up for another start. The last one goes
 * on until it gains next to nothing. */
static const double HOPELESS = 0.03;
static const double CONVERGED = 1e-9;

/* Another start wins only if it is clearly better, so that rounding does not pick between equals.
 */
static const double CLEARLY_BETTER = 0.99;

static const double NUDGE = 0.05; /* Radians. */

void ost_ik_reserve_search(const ost_ik_chain *chain, const ost_ik_options *options,
                           const ost_ik_batch *batch, ost_ik_search *search, ost_memory *memory)
{
    *search = (ost_ik_search){
        .options = options,
        .batch = batch,
        .start = OST_KEEP(memory, ost_ik_state, chain->link_count),
        .best = OST_KEEP(memory, ost_ik_state, chain->link_count),
        .last = OST_KEEP(memory, ost_ik_state, chain->link_count),
        .last_start = OST_KEEP(memory, ost_ik_state, chain->link_count),
    };
    ost_ik_reserve_descent(chain, batch->orientations != NULL, &search->descent, memory);
    search->descent.tolerance = options->tolerance;
    search->descent.angle_tolerance = options->angle_tolerance;
}

bool ost_ik_pose_problem(ost_ik_search *search, int64_t problem)
{
    /* A radian counts as much as this share of the chain's length. */
    const double lever = 0.3;
    const ost_ik_batch *batch = search->batch;
    ost_ik_descent *descent = &search->descent;
    const ost_ik_chain *chain = descent->body.chain;
    double heaviest = 1e-300;
    for (const ost_ik_tip *tip = chain->tips; tip < chain->tips + chain->tip_count; tip++) {
        heaviest = ost_max(heaviest, batch->positions ? tip->effector.position_weight : 0);
        heaviest = ost_max(heaviest, batch->orientations ? tip->effector.orientation_weight : 0);
    }
    for (int32_t t = 0; t < chain->tip_count; t++) {
        const ost_ik_tip *tip = &chain->tips[t];
        ost_ik_goal *goal = &descent->goals[t];
        int64_t at = problem * chain->tip_count + tip->source;
        if (batch->positions) {
            goal->position = batch->positions[at];
            goal->position_scale =
                sqrt(ost_max(tip->effector.position_weight, 0) / heaviest) / chain->length;
        }
        if (batch->orientations) {
            goal->orientation = ost_quat_normalize(batch->orientations[at]);
            goal->angle_scale =
                sqrt(ost_max(tip->effector.orientation_weight, 0) / heaviest) * lever;
        }
        goal[1].first_row =
            goal->first_row + 3 * ((goal->position_scale > 0) + (goal->angle_scale > 0));
    }
    bool legal = ost_ik_load(&descent->body, &batch->poses, problem);
    ost_ik_copy_states(chain, search->start, descent->body.states);
    ost_ik_measure(descent);
    descent->iterations = 0;
    search->random = 0; /* The same for every problem, so that their order changes nothing. */
    return legal;
}

/* From -1 to 1, by Knuth's 64-bit congruential generator. */
static double next_random(ost_ik_search *search)
{
    search->random = search->random * 6364136223846793005U + 1442695040888963407U;
    return (double)(search->random >> 11) / 4503599627370496.0 - 1;
}

static void descend(ost_ik_search *search, double stall)
{
    ost_ik_effort effort = {search->options->most_iterations, stall};
    if (search->options->by_ccd)
        ost_ik_descend_by_ccd(&search->descent, effort);
    else
        ost_ik_descend_by_jacobian(&search->descent, effort);
}

static void keep_as_best(ost_ik_search *search)
{
    ost_ik_copy_states(search->descent.body.chain, search->best, search->descent.body.states);
    search->best_cost = search->descent.cost;
}

static void return_to_best(ost_ik_search *search)
{
    ost_ik_copy_states(search->descent.body.chain, search->descent.body.states, search->best);
    ost_ik_measure(&search->descent);
}

/* Descends from the states in hand, and goes back to the best unless that beats it. */
static void try_from_here(ost_ik_search *search, double stall)
{
    ost_ik_measure(&search->descent);
    descend(search, stall);
    if (search->descent.reached || search->descent.cost < CLEARLY_BETTER * search->best_cost)
        keep_as_best(search);
    else
        return_to_best(search);
}

/* A straight limb with its goal on its own axis has no way downhill until it is bent a little. All
 * joints bend the same way, towards the side where they have room. */
static void nudge(ost_ik_search *search)
{
    ost_ik_body *body = &search->descent.body;
    keep_as_best(search);
    for (int32_t l = 0; l < body->chain->link_count; l++) {
        const ost_ik_joint *joint = &body->chain->links[l].joint;
        ost_ik_freedom freedoms[OST_IK_AXES];
        ost_vec3 turn = {0, 0, 0};
        for (int f = ost_ik_freedoms(joint, &body->states[l], freedoms) - 1; f >= 0; f--) {
            double amount = (freedoms[f].most >= -freedoms[f].least ? NUDGE : -NUDGE) / (1 + 4 * f);
            turn = ost_add_scaled(turn, freedoms[f].step, freedoms[f].slides ? 0 : amount);
        }
        ost_ik_move(joint, &body->states[l], turn, (ost_vec3){0, 0, 0});
    }
    try_from_here(search, HOPELESS / 10);
}

void ost_ik_settle(ost_ik_search *search)
{
    descend(search, CONVERGED);
    if (search->descent.reached)
        return;
    double cost = search->descent.cost;
    nudge(search);
    if (search->descent.cost < cost)
        descend(search, CONVERGED);
}

/* The first is the middle of each joint's range. */
static void restart(ost_ik_search *search, int32_t number)
{
    ost_ik_body *body = &search->descent.body;
    ost_ik_copy_states(body->chain, body->states, search->start);
    for (int32_t l = 0; l < body->chain->link_count; l++) {
        double places[3];
        for (int a = 0; a < 3; a++)
            places[a] = next_random(search) * (number == 0 ? 0.1 : 0.9);
        ost_ik_scatter(&body->chain->links[l].joint, &body->states[l], places, 2);
    }
    try_from_here(search, HOPELESS);
}

void ost_ik_explore(ost_ik_search *search)
{
    ost_ik_descent *descent = &search->descent;
    const ost_ik_chain *chain = descent->body.chain;
    bool prefers = false;
    for (int32_t l = 0; l < chain->link_count; l++) {
        const ost_ik_joint *joint = &chain->links[l].joint;
        for (int a = 0; joint->prefers && a < 3; a++)
            descent->body.states[l].u[a] = joint->preferred.u[a];
        prefers |= joint->prefers;
    }
    if (prefers)
        ost_ik_measure(descent);

    double first_cost = descent->cost;
    descend(search, HOPELESS);
    if (!descent->reached && descent->cost > 0.9 * first_cost)
        nudge(search);
    keep_as_best(search);
    for (int32_t r = 0; r < search->options->restarts && !descent->reached; r++)
        restart(search, r);
    if (!descent->reached)
        ost_ik_settle(search);
}

/* In the frame before the first link that turns: the turn that would point the bend at the pole. */
static bool swivel(const ost_ik_body *body, int32_t first, ost_vec3 pole, ost_vec3 *axis,
                   double *angle)
{
    const ost_ik_frame *root = &body->frames[first];
    ost_vec3 bend = {0, 0, 0}, reach = ost_sub(body->points[0], root->head);
    for (int32_t l = first + 1; l < body->chain->link_count; l++)
        bend = ost_add(bend, ost_sub(body->frames[l].head, root->head));
    reach = ost_mat3_unapply(&root->before, reach);
    *axis = ost_normalize(reach);
    bend = ost_reject(ost_mat3_unapply(&root->before, bend), *axis);
    pole = ost_reject(ost_normalize(ost_mat3_unapply(&root->before, ost_sub(pole, root->head))),
                      *axis);
    *angle = ost_length(bend) > 1e-4 * ost_length(reach) ? ost_angle_about(*axis, bend, pole) : 0;
    return ost_length(pole) > 1e-6;
}

void ost_ik_follow_pole(ost_ik_search *search, int64_t problem, double most)
{
    const ost_ik_batch *batch = search->batch;
    ost_ik_descent *descent = &search->descent;
    const ost_ik_chain *chain = descent->body.chain;
    int32_t first = 0;
    while (first + 1 < chain->link_count && !chain->links[first].joint.turns)
        first++;

    double before = INFINITY, angle;
    for (int round = 0; round < 16; round++) {
        ost_vec3 axis;
        batch->singular[problem] =
            !swivel(&descent->body, first, batch->poles[problem], &axis, &angle);
        if (batch->singular[problem])
            break;
        if (fabs(angle) < descent->angle_tolerance || fabs(angle) > 0.99 * before)
            break;
        batch->lagging[problem] = most <= 0;
        if (batch->lagging[problem])
            break;
        /* In steps, so that a limit in the way is slid along and not jumped. */
        double step = ost_clamp(angle, -ost_min(most, 0.5), ost_min(most, 0.5));
        bool reached = descent->reached;
        before = fabs(angle);
        most -= fabs(step);
        keep_as_best(search);
        ost_ik_turn_link(&descent->body, first, ost_quat_from_vector(ost_scale(axis, step)));
        ost_ik_measure(descent);
        descend(search, CONVERGED);
        if (!descent->reached && (reached || CLEARLY_BETTER * descent->cost > search->best_cost)) {
            return_to_best(search);
            break;
        }
    }
}

void ost_ik_report(const ost_ik_search *search, int64_t problem)
{
    const ost_ik_batch *batch = search->batch;
    const ost_ik_descent *descent = &search->descent;
    const ost_ik_body *body = &descent->body;
    batch->reached[problem] = descent->reached;
    batch->iterations[problem] = descent->iterations;
    for (int32_t t = 0; t < body->chain->tip_count; t++) {
        const ost_ik_tip *tip = &body->chain->tips[t];
        int64_t at = problem * body->chain->tip_count + tip->source;
        if (batch->positions)
            batch->errors[at] = ost_distance(descent->goals[t].position, body->points[t]);
        if (batch->orientations)
            batch->angle_errors[at] =
                ost_quat_angle(body->frames[tip->link].orientation, descent->goals[t].orientation);
    }
}

void ost_ik_solve_one(ost_ik_search *search, int64_t problem)
{
    const ost_ik_batch *batch = search->batch;
    bool changed = !ost_ik_pose_problem(search, problem) || !search->descent.reached;
    if (!search->descent.reached)
        ost_ik_explore(search);
    if (batch->poles)
        ost_ik_follow_pole(search, problem, INFINITY);
    if (changed || batch->poles)
        ost_ik_store(&search->descent.body, &batch->poses, problem, problem);
    ost_ik_report(search, problem);
}
