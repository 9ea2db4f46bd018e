#include "sparse/contacts.h"

#include <math.h>

/* Neighbouring contacts act almost alike. This much give keeps their factor from breaking down. */
static const double GIVE = 1e-11;

static double compliance(const ost_contacts *set, int32_t a, int32_t b)
{
    return a > b ? set->compliance[a][b] : set->compliance[b][a];
}

static void update_factor(ost_contacts *set)
{
    for (; set->factored < set->pressing_count; set->factored++) {
        int32_t i = set->factored;
        double *row = set->factor[i];
        for (int32_t j = 0; j <= i; j++) {
            double whole = compliance(set, set->pressing[i], set->pressing[j]), sum = whole;
            for (int32_t k = 0; k < j; k++)
                sum -= row[k] * set->factor[j][k];
            row[j] = j < i ? sum / set->factor[j][j] : sqrt(fmax(sum, 0) + GIVE * whole);
        }
    }
}

/* The forces that close the gaps of just those that press, in their order. */
static void close_gaps(ost_contacts *set, double *forces)
{
    update_factor(set);
    int32_t count = set->pressing_count;
    for (int32_t i = 0; i < count && i < OST_MOST_CONTACTS; i++) {
        double sum = -set->gaps[set->pressing[i]];
        for (int32_t k = 0; k < i; k++)
            sum -= set->factor[i][k] * forces[k];
        forces[i] = sum / set->factor[i][i];
    }
    for (int32_t i = OST_MOST_CONTACTS - 1; i >= 0; i--) {
        if (i >= count)
            continue;
        forces[i] /= set->factor[i][i];
        for (int32_t k = 0; k < i; k++)
            forces[k] -= set->factor[i][k] * forces[i];
    }
}

/* Turns the rows below back into a triangle by plane rotations. */
static void lift(ost_contacts *set, int32_t place)
{
    set->forces[set->pressing[place]] = 0;
    set->factored = --set->pressing_count;
    for (int32_t i = place; i < set->pressing_count; i++) {
        set->pressing[i] = set->pressing[i + 1];
        for (int32_t k = 0; k <= i + 1; k++)
            set->factor[i][k] = set->factor[i + 1][k];
    }
    for (int32_t k = place; k < set->pressing_count; k++) {
        double length = hypot(set->factor[k][k], set->factor[k][k + 1]);
        double cosine = set->factor[k][k] / length, sine = set->factor[k][k + 1] / length;
        for (int32_t i = k; i < set->pressing_count; i++) {
            double a = set->factor[i][k], b = set->factor[i][k + 1];
            set->factor[i][k] = cosine * a + sine * b;
            set->factor[i][k + 1] = cosine * b - sine * a;
        }
    }
}

/* Goes towards the forces that close the gaps, and lifts each contact that would have to pull. */
static void press(ost_contacts *set)
{
    double wanted[OST_MOST_CONTACTS] = {0};
    for (int32_t first_to_lift = 0; first_to_lift >= 0;) {
        close_gaps(set, wanted);
        double step = 1;
        first_to_lift = -1;
        for (int32_t i = 0; i < set->pressing_count; i++) {
            double force = set->forces[set->pressing[i]];
            if (wanted[i] < 0 && force / (force - wanted[i]) < step)
                step = force / (force - wanted[i]), first_to_lift = i;
        }
        for (int32_t i = 0; i < set->pressing_count; i++)
            set->forces[set->pressing[i]] += step * (wanted[i] - set->forces[set->pressing[i]]);
        if (first_to_lift >= 0)
            lift(set, first_to_lift);
    }
}

static int32_t deepest(const ost_contacts *set, double tolerance)
{
    bool presses[OST_MOST_CONTACTS] = {false};
    for (int32_t i = 0; i < set->pressing_count; i++)
        presses[set->pressing[i]] = true;
    int32_t found = -1;
    for (int32_t c = 0; c < set->count; c++) {
        double gap = set->gaps[c];
        for (int32_t i = 0; !presses[c] && i < set->pressing_count; i++)
            gap += compliance(set, c, set->pressing[i]) * set->forces[set->pressing[i]];
        if (!presses[c] && gap < -tolerance)
            tolerance = -gap, found = c;
    }
    return found;
}

static void drop_idle(ost_contacts *set)
{
    int32_t renamed[OST_MOST_CONTACTS] = {0}, old[OST_MOST_CONTACTS] = {0}, kept = 0;
    for (int32_t i = 0; i < set->pressing_count; i++)
        renamed[set->pressing[i]] = 1;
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
    for (int32_t i = 0; i < set->pressing_count; i++)
        set->pressing[i] = renamed[set->pressing[i]];
}

void ost_settle_contacts(ost_contacts *contacts, double tolerance)
{
    /* In exact arithmetic it ends of itself. The caller sees the gaps, and may go round again. */
    for (int32_t left = 4 * contacts->count; left > 0; left--) {
        int32_t next = deepest(contacts, tolerance);
        if (next < 0)
            break;
        contacts->pressing[contacts->pressing_count++] = next;
        press(contacts);
    }
    drop_idle(contacts);
}
