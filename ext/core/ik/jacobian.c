/* Damped least squares (Levenberg and Marquardt), with an active set for the limits.
 *
 * A step is J' y, where (J J' + damping) y = residual: a system of three or six rows an effector,
 * however long the chain. The damping shrinks with the error, so convergence ends up quadratic, and
 * grows whenever a step turns out to go uphill, which is then not taken. */
#include <string.h>

#include "ik/descent.h"

/* Times the cost, and the sum of squares of the Jacobian. */
static const double FIRST_DAMPING = 0.07;

/* Under this cost a step hardly changes the Jacobian, so it serves for the next one too. */
static const double NEARLY_THERE = 1e-4;

static const double LEAST_DAMPING = 1e-12, MOST_DAMPING = 1e7;
static const double LONGEST_STEP = 1.2; /* Radians, for one freedom. */
enum { MOST_PASSES = 4 };

static void fill_column(const ost_ik_descent *descent, double inverse_scale, ost_ik_column *column)
{
    const ost_ik_body *body = &descent->body;
    const ost_ik_link *link = &body->chain->links[column->link];
    const ost_ik_frame *frame = &body->frames[column->link];
    bool slides = column->freedom.slides;
    ost_vec3 axis = ost_mat3_apply(&frame->before, column->freedom.axis), spin = {0, 0, 0};
    if (body->oriented && !slides)
        spin = ost_quat_rotate(frame->orientation_before, column->freedom.axis);

    ost_vec3 *values = (ost_vec3 *)(column->values + column->first_row);
    for (int32_t t = link->first_tip; t < link->end_tip; t++) {
        const ost_ik_goal *goal = &descent->goals[t];
        ost_vec3 speed = axis;
        if (!slides) {
            /* P (a x v) = P P' (P a x P v) / det P, and P P' is a number if P scales evenly. */
            speed =
                ost_scale(ost_cross(axis, ost_sub(body->points[t], frame->head)), inverse_scale);
            if (!body->even)
                speed = ost_mat3_apply(&frame->before,
                                       ost_mat3_apply_transposed(&frame->before, speed));
        }
        if (goal->position_scale > 0)
            *values++ = ost_scale(speed, goal->position_scale);
        if (goal->angle_scale > 0)
            *values++ = ost_scale(spin, goal->angle_scale);
    }
}

int32_t ost_ik_linearize(ost_ik_descent *descent)
{
    const ost_ik_body *body = &descent->body;
    const ost_ik_chain *chain = body->chain;
    int32_t count = 0, rows = descent->goals[chain->tip_count].first_row;
    for (int32_t l = 0; l < chain->link_count; l++) {
        const ost_ik_link *link = &chain->links[l];
        if (!link->joint.turns && !link->joint.slides)
            continue;
        const ost_mat3 *before = &body->frames[l].before;
        double inverse_scale =
            ost_mat3_inverse_volume(before) * (body->even ? ost_dot(before->x, before->x) : 1);
        ost_ik_freedom freedoms[OST_IK_AXES];
        int freedom_count = ost_ik_freedoms(&link->joint, &body->states[l], freedoms);
        for (int f = 0; f < freedom_count; f++, count++) {
            ost_ik_column *column = &descent->columns[count];
            column->freedom = freedoms[f];
            column->link = l;
            column->first_row = descent->goals[link->first_tip].first_row;
            column->end_row = descent->goals[link->end_tip].first_row;
            column->values = descent->jacobian + (int64_t)count * rows;
            column->amount = 0;
            column->held = false;
            fill_column(descent, inverse_scale, column);
        }
    }
    return count;
}

/* Adds `sign` times the column's outer product, in blocks of three that reach the lower triangle.
 */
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

/* multipliers = inverse(normal + damping) wanted, by L D L'. The factor holds L below its diagonal,
 * 1 / D on it, and D L' above. */
static void solve_damped(ost_ik_descent *descent, int64_t rows, double damping)
{
    double *factor = descent->factor, *y = descent->multipliers;
    for (int64_t i = 0; i < rows; i++) {
        double *row = factor + i * rows, pivot = descent->normal[i * rows + i] + damping;
        y[i] = descent->wanted[i];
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

/* With the last step's columns, and those that it held kept still. */
static void repeat_step(ost_ik_descent *descent, int32_t count, double damping)
{
    int32_t rows = descent->goals[descent->body.chain->tip_count].first_row;
    memcpy(descent->wanted, descent->residual, (size_t)rows * sizeof *descent->wanted);
    solve_damped(descent, rows, damping + LEAST_DAMPING);
    for (ost_ik_column *column = descent->columns; column < descent->columns + count; column++)
        column->amount = column->held ? 0 : amount_of(column, descent->multipliers);
}

/* A freedom that would pass its limit is held there, and the others solve for what is left. */
static void choose_step(ost_ik_descent *descent, int32_t count, double damping)
{
    int32_t rows = descent->goals[descent->body.chain->tip_count].first_row;
    memset(descent->normal, 0, (size_t)rows * (size_t)rows * sizeof *descent->normal);
    memcpy(descent->wanted, descent->residual, (size_t)rows * sizeof *descent->wanted);
    for (int32_t c = 0; c < count; c++)
        add_outer_product(descent->normal, rows, &descent->columns[c], 1);

    double size = 0;
    for (int64_t r = 0; r < rows; r++)
        size += descent->normal[r * rows + r];
    damping = damping * size * 3 / rows + LEAST_DAMPING;

    bool settled = false;
    for (int pass = 0; pass < MOST_PASSES && !settled; pass++) {
        solve_damped(descent, rows, damping);
        settled = true;
        for (ost_ik_column *column = descent->columns; column < descent->columns + count;
             column++) {
            if (column->held)
                continue;
            double amount = amount_of(column, descent->multipliers);
            column->amount = ost_clamp(amount, column->freedom.least, column->freedom.most);
            if (column->amount == amount)
                continue;
            column->held = true;
            settled = false;
            add_outer_product(descent->normal, rows, column, -1);
            for (int32_t r = column->first_row; r < column->end_row; r++)
                descent->wanted[r] -= column->values[r] * column->amount;
        }
    }
}

void ost_ik_take_step(ost_ik_descent *descent, int32_t column_count)
{
    const ost_ik_column *columns = descent->columns;
    double longest = LONGEST_STEP;
    for (int32_t c = 0; c < column_count; c++)
        longest = columns[c].freedom.slides ? longest : ost_max(fabs(columns[c].amount), longest);

    for (int32_t c = 0; c < column_count;) {
        int32_t link = columns[c].link;
        ost_vec3 sums[2] = {{0, 0, 0}, {0, 0, 0}};
        for (; c < column_count && columns[c].link == link; c++) {
            ost_vec3 *sum = &sums[columns[c].freedom.slides];
            *sum = ost_add_scaled(*sum, columns[c].freedom.step,
                                  columns[c].amount * (LONGEST_STEP / longest));
        }
        ost_ik_move(&descent->body.chain->links[link].joint, &descent->body.states[link], sums[0],
                    sums[1]);
    }
}

void ost_ik_descend_by_jacobian(ost_ik_descent *descent, ost_ik_effort effort)
{
    ost_ik_body *body = &descent->body;
    double damping = FIRST_DAMPING;
    int slow = 0;
    int32_t count = 0;
    bool repeats = false;
    for (int32_t i = 0; i < effort.most_iterations && !descent->reached && slow < 2; i++) {
        double cost = descent->cost;
        if (repeats) {
            repeat_step(descent, count, damping * cost);
        } else {
            count = ost_ik_linearize(descent);
            choose_step(descent, count, damping * (cost < 1 ? cost : sqrt(cost)));
        }
        ost_ik_copy_states(body->chain, descent->previous, body->states);
        ost_ik_take_step(descent, count);
        ost_ik_measure(descent);
        descent->iterations++;

        double gain = cost - descent->cost;
        repeats = !repeats && cost < NEARLY_THERE && gain > 0.99 * cost;
        if (gain >= 0) {
            slow = gain <= effort.stall * cost ? slow + 1 : 0;
            damping = ost_max(damping * (gain > 0.25 * cost ? 0.5 : 0.8), 1e-3);
            continue;
        }
        ost_ik_copy_states(body->chain, body->states, descent->previous);
        ost_ik_measure(descent);
        damping *= 6;
        if (damping > MOST_DAMPING)
            return;
    }
}
