#include "ik/extrapolate.h"

#include <string.h>

/* The Levenberg-Marquardt damping over the cost. It keeps the step short while a goal is far. */
static const double DAMPING = 1;
/* A step that does not lower the cost is tried once more, at this fraction of its length. */
static const double BACKTRACK = 0.3;

enum { DEPTH = OST_IK_PAST_STEPS };

static int32_t row_count(const ost_ik_descent *descent)
{
    return descent->goals[descent->pose.chain->tip_count].first_row;
}

static ost_ik_state *past_step(const ost_ik_descent *descent, int slot)
{
    return descent->past_steps + (int64_t)slot * descent->pose.chain->link_count;
}

static double *past_change(const ost_ik_descent *descent, int slot)
{
    return descent->past_changes + (int64_t)slot * row_count(descent);
}

void ost_ik_begin_step(ost_ik_descent *descent, int32_t number)
{
    ost_ik_copy_states(descent->pose.chain, past_step(descent, number % DEPTH),
                       descent->pose.states);
    memcpy(past_change(descent, number % DEPTH), descent->residual,
           (size_t)row_count(descent) * sizeof(double));
}

/* Turns what ost_ik_begin_step stored into the differences that the step has made. */
static void end_step(ost_ik_descent *descent, int slot)
{
    ost_ik_state *step = past_step(descent, slot);
    double *change = past_change(descent, slot);
    for (int32_t l = 0; l < descent->pose.chain->link_count; l++) {
        for (int a = 0; a < OST_IK_AXES; a++)
            step[l].u[a] = descent->pose.states[l].u[a] - step[l].u[a];
    }
    for (int32_t r = 0; r < row_count(descent); r++)
        change[r] = descent->residual[r] - change[r];
}

static double dot_rows(const ost_ik_descent *descent, const double *a, const double *b)
{
    double sum = 0;
    for (int32_t r = 0; r < row_count(descent); r++)
        sum += a[r] * b[r];
    return sum;
}

/* The dot product of two steps' rotations. Near rest, a coordinate is a quarter of an angle. */
static double dot_turns(const ost_ik_descent *descent, const ost_ik_state *a, const ost_ik_state *b)
{
    double sum = 0;
    for (int32_t l = 0; l < descent->pose.chain->link_count; l++)
        sum += a[l].u[0] * b[l].u[0] + a[l].u[1] * b[l].u[1] + a[l].u[2] * b[l].u[2];
    return 16 * sum;
}

/* Finds the weights that minimise |residual + sum of weight * change|^2
 * + DAMPING * cost * |sum of weight * step|^2, by elimination on the normal equations.
 * A step that the others nearly span gets no weight. */
static void fit_weights(const ost_ik_descent *descent, int count, double weights[DEPTH])
{
    double normal[DEPTH][DEPTH] = {{0}}, least_pivots[DEPTH] = {0};
    for (int i = 0; i < count; i++) {
        const double *change = past_change(descent, i);
        for (int j = i; j < count; j++)
            normal[i][j] = dot_rows(descent, change, past_change(descent, j)) +
                           DAMPING * descent->cost *
                               dot_turns(descent, past_step(descent, i), past_step(descent, j));
        weights[i] = -dot_rows(descent, change, descent->residual);
        least_pivots[i] = 1e-10 * normal[i][i];
    }
    for (int i = 0; i < count; i++) {
        if (!(normal[i][i] > least_pivots[i]))
            normal[i][i] = INFINITY;
        for (int j = i + 1; j < count; j++) {
            double factor = normal[i][j] / normal[i][i];
            for (int k = j; k < count; k++)
                normal[j][k] -= factor * normal[i][k];
            weights[j] -= factor * weights[i];
        }
    }
    for (int i = count - 1; i >= 0; i--) {
        for (int j = i + 1; j < count; j++)
            weights[i] -= normal[i][j] * weights[j];
        weights[i] /= normal[i][i];
    }
}

/* Sets the states to the previous ones plus the weighted steps, within the limits. */
static void combine_steps(ost_ik_descent *descent, int count, const double weights[DEPTH],
                          double fraction)
{
    const ost_ik_chain *chain = descent->pose.chain;
    for (int32_t l = 0; l < chain->link_count; l++) {
        const ost_ik_joint *joint = &chain->links[l].joint;
        if (!joint->turns && !joint->slides)
            continue;
        ost_ik_state state = descent->previous[l];
        for (int i = 0; i < count; i++) {
            for (int a = 0; a < OST_IK_AXES; a++)
                state.u[a] += fraction * weights[i] * past_step(descent, i)[l].u[a];
        }
        ost_ik_clamp(joint, &state);
        descent->pose.states[l] = state;
    }
}

bool ost_ik_extrapolate(ost_ik_descent *descent, int32_t number)
{
    const ost_ik_chain *chain = descent->pose.chain;
    int count = number < DEPTH ? number + 1 : DEPTH;
    double weights[DEPTH] = {0}, cost = descent->cost, fraction = 1;
    end_step(descent, number % DEPTH);
    fit_weights(descent, count, weights);
    ost_ik_copy_states(chain, descent->previous, descent->pose.states);
    for (int attempt = 0; attempt < 2; attempt++, fraction *= BACKTRACK) {
        combine_steps(descent, count, weights, fraction);
        ost_ik_measure(descent);
        if (descent->cost < cost)
            return true;
    }
    ost_ik_copy_states(chain, descent->pose.states, descent->previous);
    ost_ik_measure(descent);
    return false;
}
