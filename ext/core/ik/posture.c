/* Newton's method with Levenberg-Marquardt damping and an active set for the joint limits, inside
 * the method of multipliers. */
#include "ik/posture.h"

#include "base/check.h"
#include "base/pool.h"
#include "ik/effort.h"

/* The largest force and torque of a goal of weight 1. */
static const double MAX_FORCE = 400, MAX_TORQUE = 100;

/* The penalty starts soft, so that the first steps see the effort and not only the goals. */
static const double FIRST_PENALTY = 2e3, PENALTY_GROWTH = 6, MAX_PENALTY = 1e8;
static const double FIRST_DAMPING = 1, MIN_DAMPING = 1e-3, MAX_DAMPING = 1e12;

/* In radians: the longest step of one degree of freedom, and the bends that free a straight chain.
 */
static const double MAX_STEP = 0.5, PERTURBATION = 0.02, HINGE_MARGIN = 0.25;
enum { MAX_ROUNDS = 16, MAX_ITERATIONS = 60, MAX_PASSES = 8, GRAIN = 4 };

typedef struct {
    const ost_ik_batch *batch;
    ost_effort effort;
    double damping;
    /* The columns that no limit holds, and their Cholesky factor and right side. */
    int32_t *free_columns;
    double *factor, *right_side;
} posture_work;

static double hessian_at(const ost_effort *effort, int64_t i, int64_t j)
{
    return effort->hessian[i > j ? i * effort->column_count + j : j * effort->column_count + i];
}

/* Solves for the amounts of the free columns, into `right_side`. Returns false if the damped
 * Hessian is not positive definite. */
static bool solve_free(posture_work *work, int64_t count)
{
    const ost_effort *effort = &work->effort;
    double *x = work->right_side;
    for (int64_t i = 0; i < count; i++) {
        double *row = work->factor + i * count;
        const double *given =
            effort->hessian + (int64_t)work->free_columns[i] * effort->column_count;
        double pivot = given[work->free_columns[i]] + work->damping;
        for (int64_t j = 0; j < i; j++) {
            const double *other = work->factor + j * count;
            double sum = given[work->free_columns[j]];
            for (int64_t k = 0; k < j; k++)
                sum -= row[k] * other[k];
            row[j] = sum / other[j];
            pivot -= row[j] * row[j];
            x[i] -= row[j] * x[j];
        }
        if (!(pivot > 0))
            return false;
        row[i] = sqrt(pivot);
        x[i] /= row[i];
    }
    for (int64_t i = count - 1; i >= 0; i--) {
        x[i] /= work->factor[i * count + i];
        for (int64_t j = 0; j < i; j++)
            x[j] -= work->factor[i * count + j] * x[i];
    }
    return true;
}

/* Lists the free columns, with their right sides given the clamped ones, and returns their count.
 */
static int32_t list_free(posture_work *work)
{
    const ost_effort *effort = &work->effort;
    const ost_ik_column *columns = effort->descent.columns;
    int32_t count = 0;
    for (int32_t c = 0; c < effort->column_count; c++) {
        if (!columns[c].clamped) {
            work->free_columns[count] = c;
            work->right_side[count++] = effort->downhill[c];
        }
    }
    for (int32_t c = 0; c < effort->column_count; c++) {
        for (int32_t i = 0; columns[c].clamped && i < count; i++)
            work->right_side[i] -= hessian_at(effort, work->free_columns[i], c) * columns[c].amount;
    }
    return count;
}

/* Sets each column's amount, and returns the longest step in radians or chain lengths. Returns
 * infinity if more damping is needed. */
static double choose_step(posture_work *work)
{
    const ost_effort *effort = &work->effort;
    ost_ik_column *columns = effort->descent.columns;
    for (int32_t c = 0; c < effort->column_count; c++) {
        double room =
            effort->downhill[c] > 0 ? columns[c].dof.max_amount : -columns[c].dof.min_amount;
        columns[c].clamped = room < 1e-7;
        columns[c].amount = 0;
    }
    bool settled = false;
    for (int pass = 0; pass < MAX_PASSES && !settled; pass++) {
        int32_t count = list_free(work);
        if (!solve_free(work, count))
            return INFINITY;
        settled = true;
        for (int32_t i = 0; i < count; i++) {
            ost_ik_column *column = &columns[work->free_columns[i]];
            double amount = work->right_side[i];
            column->amount = ost_clamp(amount, column->dof.min_amount, column->dof.max_amount);
            column->clamped = column->amount != amount;
            settled &= !column->clamped;
        }
    }
    double longest = 0;
    for (const ost_ik_column *column = columns; column < columns + effort->column_count; column++)
        longest = ost_max(longest, fabs(column->amount) *
                                       (column->dof.slides ? 1 : ost_length(column->dof.step)));
    return longest;
}

/* Takes one step that lowers the cost, and returns its length; or 0 if there is none as long as
 * `shortest`. */
static double step_downhill(posture_work *work, double shortest)
{
    ost_effort *effort = &work->effort;
    ost_ik_descent *descent = &effort->descent;
    const ost_ik_chain *chain = descent->pose.chain;
    double cost = effort->cost;
    ost_effort_linearize(effort);
    ost_ik_copy_states(chain, descent->previous, descent->pose.states);
    descent->iterations++;
    while (work->damping < MAX_DAMPING) {
        double longest = choose_step(work);
        if (longest <= MAX_STEP) {
            ost_ik_take_step(descent, effort->column_count);
            ost_effort_measure(effort);
            if (effort->cost <= cost) {
                work->damping = ost_max(work->damping / 4, MIN_DAMPING);
                return longest;
            }
            ost_ik_copy_states(chain, descent->pose.states, descent->previous);
            if (longest < shortest)
                break;
        }
        work->damping *= 5;
    }
    work->damping = FIRST_DAMPING;
    ost_effort_measure(effort);
    return 0;
}

/* Updates the multipliers. Returns the largest gap of a goal whose force is under its bound. */
static double update_multipliers(ost_effort *effort)
{
    double largest = 0;
    for (int32_t t = 0; t < effort->descent.pose.chain->tip_count; t++) {
        ost_pull *pulls[2] = {&effort->tips[t].position, &effort->tips[t].orientation};
        for (int p = 0; p < 2; p++) {
            pulls[p]->multiplier = pulls[p]->force;
            if (pulls[p]->stiffness == effort->penalty)
                largest = ost_max(largest, ost_length(pulls[p]->gap));
        }
    }
    return largest;
}

static bool goals_are_met(const ost_effort *effort)
{
    bool met = true;
    for (int32_t t = 0; t < effort->descent.pose.chain->tip_count; t++) {
        const ost_pull *pulls[2] = {&effort->tips[t].position, &effort->tips[t].orientation};
        for (int p = 0; p < 2; p++)
            met &=
                !(pulls[p]->bound > 0) || ost_length(pulls[p]->gap) <= effort->posture->tolerance;
    }
    return met;
}

/* A straight limb is a saddle of the cost, at the end of its hinge's range. So a hinge sets out
 * from well inside its range, and any other joint is turned a little. */
static void leave_singularities(ost_ik_pose *pose)
{
    for (int32_t l = 0; l < pose->chain->link_count; l++) {
        const ost_ik_joint *joint = &pose->chain->links[l].joint;
        double *u = pose->states[l].u;
        ost_ik_perturb(joint, &pose->states[l], PERTURBATION);
        for (int a = 0; joint->kind == OST_IK_HINGE && a < 3; a += 2) {
            double margin = ost_min(HINGE_MARGIN / 4, (joint->high[a] - joint->low[a]) / 2);
            if (joint->mobility[a] > 0)
                u[a] = ost_clamp(u[a], joint->low[a] + margin, joint->high[a] - margin);
        }
    }
}

static void load_problem(posture_work *work, int64_t problem)
{
    const ost_ik_batch *batch = work->batch;
    ost_effort *effort = &work->effort;
    const ost_posture *posture = effort->posture;
    const ost_ik_chain *chain = effort->descent.pose.chain;
    ost_ik_load(&effort->descent.pose, &batch->poses, problem);
    for (int32_t l = 0; l < chain->link_count; l++) {
        int64_t at = problem * chain->joint_count + chain->links[l].source;
        effort->reference[l] = ost_ik_state_of(&chain->links[l].joint, posture->rotations[at],
                                               posture->translations[at]);
    }
    for (int32_t t = 0; t < chain->tip_count; t++) {
        const ost_ik_tip *tip = &chain->tips[t];
        ost_ik_goal *goal = &effort->descent.goals[t];
        goal->position = batch->positions[problem * chain->tip_count + tip->source];
        goal->orientation =
            ost_quat_normalize(batch->orientations[problem * chain->tip_count + tip->source]);
        effort->tips[t] = (ost_effort_tip){
            .position.bound = MAX_FORCE * tip->effector.position_weight,
            .orientation.bound = MAX_TORQUE * tip->effector.orientation_weight,
            .mass = posture->masses[tip->source],
            .level_weight = posture->level_weights[tip->source],
            .up_local = ost_quat_rotate(ost_quat_conjugate(goal->orientation), posture->up),
        };
    }
    effort->penalty = FIRST_PENALTY;
    effort->descent.iterations = 0;
    work->damping = FIRST_DAMPING;
}

static void report(const posture_work *work, int64_t problem)
{
    const ost_ik_batch *batch = work->batch;
    const ost_effort *effort = &work->effort;
    const ost_ik_chain *chain = effort->descent.pose.chain;
    ost_ik_store(&effort->descent.pose, &batch->poses, problem, problem);
    batch->reached[problem] = goals_are_met(effort);
    batch->iterations[problem] = effort->descent.iterations;
    for (int32_t t = 0; t < chain->tip_count; t++) {
        int64_t at = problem * chain->tip_count + chain->tips[t].source;
        batch->errors[at] = ost_length(effort->tips[t].position.gap) * chain->length;
        batch->angle_errors[at] = ost_length(effort->tips[t].orientation.gap);
    }
}

static void solve_problem(posture_work *work, int64_t problem)
{
    ost_effort *effort = &work->effort;
    double tolerance = effort->posture->tolerance;
    load_problem(work, problem);
    ost_effort_measure(effort);
    if (!goals_are_met(effort))
        leave_singularities(&effort->descent.pose);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        /* While the multipliers are still far off, an exact minimum would be wasted. */
        double shortest = ost_max(tolerance, 1 / effort->penalty), longest = INFINITY;
        ost_effort_measure(effort);
        for (int i = 0; i < MAX_ITERATIONS && longest >= shortest; i++)
            longest = step_downhill(work, shortest);
        if (update_multipliers(effort) <= tolerance / 2 && round > 0)
            break;
        effort->penalty = ost_min(effort->penalty * PENALTY_GROWTH, MAX_PENALTY);
    }
    report(work, problem);
}

static void solve_problems(void *context, int64_t begin, int64_t end, int worker)
{
    posture_work *const *works = context;
    for (int64_t problem = begin; problem < end; problem++)
        solve_problem(works[worker], problem);
}

static ost_status check_posture(const ost_ik_rig *rig, const ost_posture *posture,
                                const ost_ik_batch *batch, ost_error *error)
{
    int64_t rows = (int64_t)batch->poses.count * rig->skeleton.count;
    if (!batch->positions || !batch->orientations)
        return OST_REJECT(error, "a posture needs both positions and orientations");
    OST_TRY(ost_check_finite("reference", (const double *)posture->rotations, rows, 4, error));
    OST_TRY(ost_check_finite("reference", (const double *)posture->translations, rows, 3, error));
    OST_TRY(ost_check_finite("couplings", posture->couplings, rig->skeleton.count, 1, error));
    OST_TRY(ost_check_finite("masses", posture->masses, rig->effector_count, 1, error));
    OST_TRY(ost_check_finite("levels", posture->level_weights, rig->effector_count, 1, error));
    return ost_check_finite("edges", (const double *)posture->edges, posture->edge_count, 4, error);
}

ost_status ost_solve_posture(const ost_ik_rig *rig, const ost_posture *posture,
                             const ost_ik_batch *batch, ost_progress *progress, ost_memory *memory,
                             ost_error *error)
{
    ost_ik_chain chain;
    OST_TRY(ost_ik_begin(rig, batch, &chain, memory, error));
    OST_TRY(check_posture(rig, posture, batch, error));
    int32_t moving = 0;
    int64_t columns = 0;
    for (const ost_ik_link *link = chain.links; link < chain.links + chain.link_count; link++) {
        moving += link->joint.turns || link->joint.slides;
        columns += 3 * link->joint.turns + 3 * link->joint.slides;
    }
    if (moving > OST_POSTURE_MAX_JOINTS || chain.tip_count > 2 * OST_POSTURE_MAX_JOINTS)
        return OST_REJECT(error, "%d joints would move for %d effectors; the most are %d and %d",
                          moving, chain.tip_count, OST_POSTURE_MAX_JOINTS,
                          2 * OST_POSTURE_MAX_JOINTS);

    int workers = batch->poses.count <= GRAIN ? 1 : ost_thread_count();
    posture_work *works[OST_MAX_THREADS] = {0};
    for (int w = 0; w < workers; w++) {
        posture_work *work = works[w] = OST_KEEP(memory, posture_work, 1);
        if (!work)
            return OST_NO_MEMORY;
        ost_reserve_effort(&chain, columns, &work->effort, memory);
        work->effort.posture = posture;
        work->batch = batch;
        work->free_columns = OST_KEEP(memory, int32_t, columns);
        work->factor = OST_KEEP(memory, double, (columns * columns));
        work->right_side = OST_KEEP(memory, double, columns);
    }
    if (memory->failed)
        return OST_NO_MEMORY;

    ost_loop loop = {.body = solve_problems, .context = (void *)works, .count = batch->poses.count};
    loop.grain = GRAIN;
    loop.worker_limit = workers;
    OST_TRY(ost_progress_stage(progress, 1));
    return ost_loop_run_with_progress(&loop, progress);
}
