/* Damped least squares (Wampler 1986) with Levenberg-Marquardt damping, and an active set for the
 * joint limits.
 *
 * A step is J' y, where (J J' + damping I) y = residual. That system has three or six rows for each
 * effector, however long the chain is. The damping shrinks with the cost, as in Sugihara (2011), so
 * convergence ends up quadratic. A step that raises the cost is undone, and the damping grows. */
#include <string.h>

#include "ik/descent.h"

/* The first damping, as a factor on the cost times the Jacobian's sum of squares per three rows. */
static const double FIRST_DAMPING = 0.07;

/* Under this cost a step hardly changes the Jacobian, so the next step may reuse it. */
static const double REUSE_COST = 1e-4;

static const double MIN_DAMPING = 1e-12, MAX_DAMPING = 1e7;
/* The longest step of one degree of freedom, in radians. */
static const double MAX_STEP = 1.2;
enum { MAX_PASSES = 4 };

static void fill_column(const ost_ik_descent *descent, double inverse_scale, ost_ik_column *column)
{
    const ost_ik_pose *pose = &descent->pose;
    const ost_ik_link *link = &pose->chain->links[column->link];
    const ost_ik_frame *frame = &pose->frames[column->link];
    bool slides = column->dof.slides;
    ost_vec3 axis_model = ost_mat3_apply(&frame->base_to_model, column->dof.axis_base),
             angular_velocity = {0, 0, 0};
    if (pose->oriented && !slides)
        angular_velocity = ost_quat_rotate(frame->base_orientation, column->dof.axis_base);

    ost_vec3 *values = (ost_vec3 *)(column->values + column->first_row);
    for (int32_t t = link->first_tip; t < link->end_tip; t++) {
        const ost_ik_goal *goal = &descent->goals[t];
        ost_vec3 velocity = axis_model;
        if (!slides) {
            /* With P = base_to_model, P (a x v) = P P' (P a x P v) / det P. P P' is a scalar if the
             * scale is uniform. */
            velocity = ost_scale(ost_cross(axis_model, ost_sub(pose->points[t], frame->head)),
                                 inverse_scale);
            if (!pose->uniform_scale)
                velocity =
                    ost_mat3_apply(&frame->base_to_model,
                                   ost_mat3_apply_transposed(&frame->base_to_model, velocity));
        }
        if (goal->position_scale > 0)
            *values++ = ost_scale(velocity, goal->position_scale);
        if (goal->angle_scale > 0)
            *values++ = ost_scale(angular_velocity, goal->angle_scale);
    }
}

int32_t ost_ik_linearize(ost_ik_descent *descent)
{
    const ost_ik_pose *pose = &descent->pose;
    const ost_ik_chain *chain = pose->chain;
    int32_t count = 0, rows = descent->goals[chain->tip_count].first_row;
    for (int32_t l = 0; l < chain->link_count; l++) {
        const ost_ik_link *link = &chain->links[l];
        if (!link->joint.turns && !link->joint.slides)
            continue;
        const ost_mat3 *base_to_model = &pose->frames[l].base_to_model;
        double inverse_scale =
            ost_mat3_inverse_volume(base_to_model) *
            (pose->uniform_scale ? ost_dot(base_to_model->x, base_to_model->x) : 1);
        ost_ik_dof dofs[OST_IK_AXES];
        int dof_count = ost_ik_list_dofs(&link->joint, &pose->states[l], dofs);
        for (int f = 0; f < dof_count; f++, count++) {
            ost_ik_column *column = &descent->columns[count];
            column->dof = dofs[f];
            column->link = l;
            column->first_row = descent->goals[link->first_tip].first_row;
            column->end_row = descent->goals[link->end_tip].first_row;
            column->values = descent->jacobian + (int64_t)count * rows;
            column->amount = 0;
            column->clamped = false;
            fill_column(descent, inverse_scale, column);
        }
    }
    return count;
}

/* Adds `sign` times the column's outer product to `normal`, in the 3 x 3 blocks that cover the
 * lower triangle. */
static void add_outer_product(double *normal, int64_t rows, const ost_ik_column *column,
                              double sign)
{
    const double *values = column->values;
    for (int64_t i = column->first_row; i < column->end_row; i += 3) {
        ost_vec3 left = ost_scale(*(const ost_vec3 *)(values + i), sign);
        for (int64_t j = column->first_row; j <= i; j += 3) {
            ost_vec3 right = *(const ost_vec3 *)(values + j);
            ost_vec3 *x = (ost_vec3 *)(normal + i * rows + j);
            ost_vec3 *y = x + rows / 3, *z = y + rows / 3;
            *x = ost_add_scaled(*x, right, left.x);
            *y = ost_add_scaled(*y, right, left.y);
            *z = ost_add_scaled(*z, right, left.z);
        }
    }
}

/* Solves (normal + damping I) multipliers = right_side, by L D L'. `factor` holds L below its
 * diagonal, 1 / D on the diagonal, and D L' above. */
static void solve_damped(ost_ik_descent *descent, int64_t rows, double damping)
{
    double *factor = descent->factor, *y = descent->multipliers;
    for (int64_t i = 0; i < rows; i++) {
        double *row = factor + i * rows, pivot = descent->normal[i * rows + i] + damping;
        y[i] = descent->right_side[i];
        for (int64_t j = 0; j < i; j++) {
            double sum = descent->normal[i * rows + j];
            for (int64_t k = 0; k < j; k++)
                sum -= row[k] * factor[k * rows + j];
            factor[j * rows + i] = sum;
            row[j] = sum * factor[j * rows + j];
            pivot -= sum * row[j];
            y[i] -= row[j] * y[j];
        }
        row[i] = 1 / ost_max(pivot, damping);
    }
    for (int64_t i = rows - 1; i >= 0; i--) {
        for (int64_t j = i + 1; j < rows; j++)
            y[i] -= factor[i * rows + j] * y[j];
        y[i] *= factor[i * rows + i];
    }
}

static double amount_of(const ost_ik_column *column, const double *multipliers)
{
    double amount = 0;
    for (int32_t r = column->first_row; r < column->end_row; r += 3)
        amount +=
            ost_dot(*(const ost_vec3 *)(column->values + r), *(const ost_vec3 *)(multipliers + r));
    return amount;
}

/* Chooses a step with the last step's Jacobian. The columns that were clamped then do not move. */
static void repeat_step(ost_ik_descent *descent, int32_t count, double damping)
{
    int32_t rows = descent->goals[descent->pose.chain->tip_count].first_row;
    memcpy(descent->right_side, descent->residual, (size_t)rows * sizeof *descent->right_side);
    solve_damped(descent, rows, damping + MIN_DAMPING);
    for (ost_ik_column *column = descent->columns; column < descent->columns + count; column++)
        column->amount = column->clamped ? 0 : amount_of(column, descent->multipliers);
}

/* Sets each column's amount. A degree of freedom that would pass its limit is clamped there, and
 * the others are solved again for the remaining residual. */
static void choose_step(ost_ik_descent *descent, int32_t count, double damping)
{
    int32_t rows = descent->goals[descent->pose.chain->tip_count].first_row;
    memset(descent->normal, 0, (size_t)rows * (size_t)rows * sizeof *descent->normal);
    memcpy(descent->right_side, descent->residual, (size_t)rows * sizeof *descent->right_side);
    for (int32_t c = 0; c < count; c++)
        add_outer_product(descent->normal, rows, &descent->columns[c], 1);

    double trace = 0;
    for (int64_t r = 0; r < rows; r++)
        trace += descent->normal[r * rows + r];
    damping = damping * trace * 3 / rows + MIN_DAMPING;

    bool settled = false;
    for (int pass = 0; pass < MAX_PASSES && !settled; pass++) {
        solve_damped(descent, rows, damping);
        settled = true;
        for (ost_ik_column *column = descent->columns; column < descent->columns + count;
             column++) {
            if (column->clamped)
                continue;
            double amount = amount_of(column, descent->multipliers);
            column->amount = ost_clamp(amount, column->dof.min_amount, column->dof.max_amount);
            if (column->amount == amount)
                continue;
            column->clamped = true;
            settled = false;
            add_outer_product(descent->normal, rows, column, -1);
            for (int32_t r = column->first_row; r < column->end_row; r++)
                descent->right_side[r] -= column->values[r] * column->amount;
        }
    }
}

void ost_ik_take_step(ost_ik_descent *descent, int32_t column_count)
{
    const ost_ik_column *columns = descent->columns;
    double longest = MAX_STEP;
    for (int32_t c = 0; c < column_count; c++)
        longest = columns[c].dof.slides ? longest : ost_max(fabs(columns[c].amount), longest);

    for (int32_t c = 0; c < column_count;) {
        int32_t link = columns[c].link;
        ost_vec3 sums[2] = {{0, 0, 0}, {0, 0, 0}};
        for (; c < column_count && columns[c].link == link; c++) {
            ost_vec3 *sum = &sums[columns[c].dof.slides];
            *sum =
                ost_add_scaled(*sum, columns[c].dof.step, columns[c].amount * (MAX_STEP / longest));
        }
        ost_ik_move(&descent->pose.chain->links[link].joint, &descent->pose.states[link], sums[0],
                    sums[1]);
    }
}

void ost_ik_descend_by_jacobian(ost_ik_descent *descent, ost_ik_stopping stopping)
{
    ost_ik_pose *pose = &descent->pose;
    double damping = FIRST_DAMPING;
    int slow = 0;
    int32_t count = 0;
    bool repeats = false;
    for (int32_t i = 0; i < stopping.max_iterations && !descent->reached && slow < 2; i++) {
        double cost = descent->cost;
        if (repeats) {
            repeat_step(descent, count, damping * cost);
        } else {
            count = ost_ik_linearize(descent);
            choose_step(descent, count, damping * (cost < 1 ? cost : sqrt(cost)));
        }
        ost_ik_copy_states(pose->chain, descent->previous, pose->states);
        ost_ik_take_step(descent, count);
        ost_ik_measure(descent);
        descent->iterations++;

        double gain = cost - descent->cost;
        repeats = !repeats && cost < REUSE_COST && gain > 0.99 * cost;
        if (gain >= 0) {
            slow = gain <= stopping.stall * cost ? slow + 1 : 0;
            damping = ost_max(damping * (gain > 0.25 * cost ? 0.5 : 0.8), 1e-3);
            continue;
        }
        ost_ik_copy_states(pose->chain, pose->states, descent->previous);
        ost_ik_measure(descent);
        damping *= 6;
        if (damping > MAX_DAMPING)
            return;
    }
}
