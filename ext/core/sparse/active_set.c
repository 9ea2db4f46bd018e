#include "sparse/active_set.h"

#include <math.h>

/* Neighbouring constraints are almost linearly dependent. Adding this fraction of the diagonal
 * keeps their Cholesky factor from breaking down. */
static const double REGULARISATION = 1e-11;

static double compliance(const ost_active_set *set, int32_t a, int32_t b)
{
    return a > b ? set->compliance[a][b] : set->compliance[b][a];
}

static void update_factor(ost_active_set *set)
{
    for (; set->factored < set->active_count; set->factored++) {
        int32_t i = set->factored;
        double *row = set->factor[i];
        for (int32_t j = 0; j <= i; j++) {
            double entry = compliance(set, set->active[i], set->active[j]), sum = entry;
            for (int32_t k = 0; k < j; k++)
                sum -= row[k] * set->factor[j][k];
            row[j] = j < i ? sum / set->factor[j][j] : sqrt(fmax(sum, 0) + REGULARISATION * entry);
        }
    }
}

/* Solves for the forces that close the gaps of the active constraints, in the order of `active`. */
static void solve_active(ost_active_set *set, double *forces)
{
    update_factor(set);
    int32_t count = set->active_count;
    for (int32_t i = 0; i < count && i < OST_MAX_CONSTRAINTS; i++) {
        double sum = -set->gaps[set->active[i]];
        for (int32_t k = 0; k < i; k++)
            sum -= set->factor[i][k] * forces[k];
        forces[i] = sum / set->factor[i][i];
    }
    for (int32_t i = OST_MAX_CONSTRAINTS - 1; i >= 0; i--) {
        if (i >= count)
            continue;
        forces[i] /= set->factor[i][i];
        for (int32_t k = 0; k < i; k++)
            forces[k] -= set->factor[i][k] * forces[i];
    }
}

/* Removes the constraint at `place` from the active set, and makes the factor triangular again by
 * Givens rotations. */
static void deactivate(ost_active_set *set, int32_t place)
{
    set->forces[set->active[place]] = 0;
    set->factored = --set->active_count;
    for (int32_t i = place; i < set->active_count; i++) {
        set->active[i] = set->active[i + 1];
        for (int32_t k = 0; k <= i + 1; k++)
            set->factor[i][k] = set->factor[i + 1][k];
    }
    for (int32_t k = place; k < set->active_count; k++) {
        double length = hypot(set->factor[k][k], set->factor[k][k + 1]);
        double cosine = set->factor[k][k] / length, sine = set->factor[k][k + 1] / length;
        for (int32_t i = k; i < set->active_count; i++) {
            double a = set->factor[i][k], b = set->factor[i][k + 1];
            set->factor[i][k] = cosine * a + sine * b;
            set->factor[i][k + 1] = cosine * b - sine * a;
        }
    }
}

/* Steps towards the forces that close the active gaps, and deactivates each constraint whose force
 * would become negative on the way. */
static void step_to_solution(ost_active_set *set)
{
    double target[OST_MAX_CONSTRAINTS] = {0};
    for (int32_t blocking = 0; blocking >= 0;) {
        solve_active(set, target);
        double step = 1;
        blocking = -1;
        for (int32_t i = 0; i < set->active_count; i++) {
            double force = set->forces[set->active[i]];
            if (target[i] < 0 && force / (force - target[i]) < step)
                step = force / (force - target[i]), blocking = i;
        }
        for (int32_t i = 0; i < set->active_count; i++)
            set->forces[set->active[i]] += step * (target[i] - set->forces[set->active[i]]);
        if (blocking >= 0)
            deactivate(set, blocking);
    }
}

static int32_t most_violated(const ost_active_set *set, double tolerance)
{
    bool is_active[OST_MAX_CONSTRAINTS] = {false};
    for (int32_t i = 0; i < set->active_count; i++)
        is_active[set->active[i]] = true;
    int32_t found = -1;
    for (int32_t c = 0; c < set->count; c++) {
        double gap = set->gaps[c];
        for (int32_t i = 0; !is_active[c] && i < set->active_count; i++)
            gap += compliance(set, c, set->active[i]) * set->forces[set->active[i]];
        if (!is_active[c] && gap < -tolerance)
            tolerance = -gap, found = c;
    }
    return found;
}

static void drop_inactive(ost_active_set *set)
{
    int32_t renamed[OST_MAX_CONSTRAINTS] = {0}, old[OST_MAX_CONSTRAINTS] = {0}, kept = 0;
    for (int32_t i = 0; i < set->active_count; i++)
        renamed[set->active[i]] = 1;
    for (int32_t c = 0; c < set->count; c++) {
        if (!renamed[c])
            continue;
        old[kept] = c;
        set->tags[kept] = set->tags[c], set->gaps[kept] = set->gaps[c],
        set->forces[kept] = set->forces[c];
        for (int32_t k = 0; k <= kept; k++)
            set->compliance[kept][k] = set->compliance[c][old[k]];
        renamed[c] = kept++;
    }
    set->count = kept;
    for (int32_t i = 0; i < set->active_count; i++)
        set->active[i] = renamed[set->active[i]];
}

void ost_solve_active_set(ost_active_set *set, double tolerance)
{
    /* In exact arithmetic the method ends without this limit on steps. If it stops early, the
     * caller sees the gaps, and may call again. */
    for (int32_t left = 4 * set->count; left > 0; left--) {
        int32_t next = most_violated(set, tolerance);
        if (next < 0)
            break;
        set->active[set->active_count++] = next;
        step_to_solution(set);
    }
    drop_inactive(set);
}
