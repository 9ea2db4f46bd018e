#include "ik/search.h"

/* A descent is abandoned for a restart once an iteration gains less than STALLED times the cost.
 * The final descent goes on until the gain is under CONVERGED times the cost. */
static const double STALLED = 0.03;
static const double CONVERGED = 1e-9;

/* A restart wins only if its cost is under this fraction of the best, so that rounding does not
 * choose between equal solutions. */
static const double CLEARLY_BETTER = 0.99;

/* The angle by which a singular pose is perturbed, in radians. */
static const double PERTURBATION = 0.05;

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

bool ost_ik_load_problem(ost_ik_search *search, int64_t problem)
{
    /* An error of one radian counts as much as this fraction of the chain's length. */
    const double lever = 0.3;
    const ost_ik_batch *batch = search->batch;
    ost_ik_descent *descent = &search->descent;
    const ost_ik_chain *chain = descent->pose.chain;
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
    bool within_limits = ost_ik_load(&descent->pose, &batch->poses, problem);
    ost_ik_copy_states(chain, search->start, descent->pose.states);
    ost_ik_measure(descent);
    descent->iterations = 0;
    /* Every problem has the same seed, so that the order of problems changes nothing. */
    search->random = 0;
    return within_limits;
}

/* A random number from -1 to 1, by Knuth's 64-bit linear congruential generator. */
static double next_random(ost_ik_search *search)
{
    search->random = search->random * 6364136223846793005U + 1442695040888963407U;
    return (double)(search->random >> 11) / 4503599627370496.0 - 1;
}

static void descend(ost_ik_search *search, double stall)
{
    ost_ik_stopping stopping = {search->options->max_iterations, stall};
    if (search->options->by_ccd)
        ost_ik_descend_by_ccd(&search->descent, stopping);
    else
        ost_ik_descend_by_jacobian(&search->descent, stopping);
}

static void keep_as_best(ost_ik_search *search)
{
    ost_ik_copy_states(search->descent.pose.chain, search->best, search->descent.pose.states);
    search->best_cost = search->descent.cost;
}

static void return_to_best(ost_ik_search *search)
{
    ost_ik_copy_states(search->descent.pose.chain, search->descent.pose.states, search->best);
    ost_ik_measure(&search->descent);
}

/* Descends from the current states, and goes back
 * to the best pose unless the new pose is better. */
static void try_from_here(ost_ik_search *search, double stall)
{
    ost_ik_measure(&search->descent);
    descend(search, stall);
    if (search->descent.reached || search->descent.cost < CLEARLY_BETTER * search->best_cost)
        keep_as_best(search);
    else
        return_to_best(search);
}

/* Perturbs the pose and descends again. A straight limb with its goal on its own axis is singular:
 * the gradient is zero until the limb is bent a little. */
static void perturb(ost_ik_search *search)
{
    ost_ik_pose *pose = &search->descent.pose;
    keep_as_best(search);
    for (int32_t l = 0; l < pose->chain->link_count; l++)
        ost_ik_perturb(&pose->chain->links[l].joint, &pose->states[l], PERTURBATION);
    try_from_here(search, STALLED / 10);
}

void ost_ik_converge(ost_ik_search *search)
{
    descend(search, CONVERGED);
    if (search->descent.reached)
        return;
    double cost = search->descent.cost;
    perturb(search);
    if (search->descent.cost < cost)
        descend(search, CONVERGED);
}

/* Descends from a random pose. Restart 0 stays near the middle of each joint's range. */
static void restart(ost_ik_search *search, int32_t number)
{
    ost_ik_pose *pose = &search->descent.pose;
    ost_ik_copy_states(pose->chain, pose->states, search->start);
    for (int32_t l = 0; l < pose->chain->link_count; l++) {
        double places[3];
        for (int a = 0; a < 3; a++)
            places[a] = next_random(search) * (number == 0 ? 0.1 : 0.9);
        ost_ik_scatter(&pose->chain->links[l].joint, &pose->states[l], places, 2);
    }
    try_from_here(search, STALLED);
}

void ost_ik_descend_with_restarts(ost_ik_search *search)
{
    ost_ik_descent *descent = &search->descent;
    const ost_ik_chain *chain = descent->pose.chain;
    bool prefers = false;
    for (int32_t l = 0; l < chain->link_count; l++) {
        const ost_ik_joint *joint = &chain->links[l].joint;
        for (int a = 0; joint->prefers && a < 3; a++)
            descent->pose.states[l].u[a] = joint->preferred.u[a];
        prefers |= joint->prefers;
    }
    if (prefers)
        ost_ik_measure(descent);

    double first_cost = descent->cost;
    descend(search, STALLED);
    if (!descent->reached && descent->cost > 0.9 * first_cost)
        perturb(search);
    keep_as_best(search);
    for (int32_t r = 0; r < search->options->restarts && !descent->reached; r++)
        restart(search, r);
    if (!descent->reached)
        ost_ik_converge(search);
}

/* Finds the swivel about the line from link `first` to the tip that would point the chain's bend at
 * the pole, in that link's base space. Returns false if the pole lies on the line. */
static bool find_swivel(const ost_ik_pose *pose, int32_t first, ost_vec3 pole_model,
                        ost_vec3 *axis_base, double *angle)
{
    const ost_ik_frame *root = &pose->frames[first];
    ost_vec3 bend_model = {0, 0, 0};
    for (int32_t l = first + 1; l < pose->chain->link_count; l++)
        bend_model = ost_add(bend_model, ost_sub(pose->frames[l].head, root->head));
    ost_vec3 tip_base =
        ost_mat3_unapply(&root->base_to_model, ost_sub(pose->points[0], root->head));
    *axis_base = ost_normalize(tip_base);
    ost_vec3 bend_base = ost_reject(ost_mat3_unapply(&root->base_to_model, bend_model), *axis_base);
    ost_vec3 pole_base = ost_reject(
        ost_normalize(ost_mat3_unapply(&root->base_to_model, ost_sub(pole_model, root->head))),
        *axis_base);
    *angle = ost_length(bend_base) > 1e-4 * ost_length(tip_base)
                 ? ost_angle_about(*axis_base, bend_base, pole_base)
                 : 0;
    return ost_length(pole_base) > 1e-6;
}

void ost_ik_follow_pole(ost_ik_search *search, int64_t problem, double max_angle)
{
    const ost_ik_batch *batch = search->batch;
    ost_ik_descent *descent = &search->descent;
    const ost_ik_chain *chain = descent->pose.chain;
    int32_t first = 0;
    while (first + 1 < chain->link_count && !chain->links[first].joint.turns)
        first++;

    double last_angle = INFINITY, angle;
    for (int round = 0; round < 16; round++) {
        ost_vec3 axis_base;
        batch->singular[problem] =
            !find_swivel(&descent->pose, first, batch->poles[problem], &axis_base, &angle);
        if (batch->singular[problem])
            break;
        if (fabs(angle) < descent->angle_tolerance || fabs(angle) > 0.99 * last_angle)
            break;
        batch->lagging[problem] = max_angle <= 0;
        if (batch->lagging[problem])
            break;
        /* The swivel goes in short steps, so that the chain slides along a limit
         * and does not jump it. */
        double step = ost_clamp(angle, -ost_min(max_angle, 0.5), ost_min(max_angle, 0.5));
        bool reached = descent->reached;
        last_angle = fabs(angle);
        max_angle -= fabs(step);
        keep_as_best(search);
        ost_ik_turn_link(&descent->pose, first, ost_quat_from_vector(ost_scale(axis_base, step)));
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
    const ost_ik_pose *pose = &descent->pose;
    batch->reached[problem] = descent->reached;
    batch->iterations[problem] = descent->iterations;
    for (int32_t t = 0; t < pose->chain->tip_count; t++) {
        const ost_ik_tip *tip = &pose->chain->tips[t];
        int64_t at = problem * pose->chain->tip_count + tip->source;
        if (batch->positions)
            batch->errors[at] = ost_distance(descent->goals[t].position, pose->points[t]);
        if (batch->orientations)
            batch->angle_errors[at] =
                ost_quat_angle(pose->frames[tip->link].orientation, descent->goals[t].orientation);
    }
}

void ost_ik_solve_one(ost_ik_search *search, int64_t problem)
{
    const ost_ik_batch *batch = search->batch;
    bool changed = !ost_ik_load_problem(search, problem) || !search->descent.reached;
    if (!search->descent.reached)
        ost_ik_descend_with_restarts(search);
    if (batch->poles)
        ost_ik_follow_pole(search, problem, INFINITY);
    if (changed || batch->poles)
        ost_ik_store(&search->descent.pose, &batch->poses, problem, problem);
    ost_ik_report(search, problem);
}
