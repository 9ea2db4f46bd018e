#include "deform/bounds.h"

#include <string.h>

#include "sparse/active_set.h"

enum { MAX_NEW = 48 }; /* The most constraints that one round adds. */

/* A constraint's tag is its member m for the lower bound, and ~m for the upper bound. */
typedef struct {
    const ost_polyharmonic *system;
    const double *unbounded;
    double *values;
    ost_active_set *constraints;
    ost_vec4 *x;
} bounds_work;

static int32_t member_of(int32_t tag)
{
    return tag < 0 ? ~tag : tag;
}

static double sign_of(int32_t tag)
{
    return tag < 0 ? -1 : 1;
}

static double gap_at(int32_t tag, const double *values)
{
    return tag < 0 ? 1 - values[~tag] : values[tag];
}

static bool is_extremum(const bounds_work *work, int32_t tag)
{
    const ost_patch *patch = work->system->patch;
    int32_t m = member_of(tag);
    for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++) {
        int32_t other = patch->neighbours[i];
        if (other < patch->free_count && sign_of(tag) * (work->values[other] - work->values[m]) < 0)
            return false;
    }
    return true;
}

/* Lists the tags of up to MAX_NEW local extrema that are out of bounds, the worst first. Returns
 * their count. */
static int find_violations(const bounds_work *work, int32_t tags[MAX_NEW + 1])
{
    int count = 0;
    for (int32_t m = 0; m < work->system->patch->free_count; m++) {
        int32_t tag = work->values[m] < 0.5 ? m : ~m;
        double gap = gap_at(tag, work->values);
        if (gap >= -OST_BOUND_TOLERANCE || !is_extremum(work, tag))
            continue;
        int place = count;
        for (; place > 0 && gap < gap_at(tags[place - 1], work->values); place--)
            tags[place] = tags[place - 1];
        tags[place] = tag;
        count += count < MAX_NEW;
    }
    return count;
}

/* Adds up to four constraints to the set, with one solve for their Green's functions. */
static void add_constraints(const bounds_work *work, const int32_t *tags, int count)
{
    const ost_solver4 *solver = &work->system->solver;
    ost_active_set *set = work->constraints;
    memset(work->x, 0, (size_t)solver->length * sizeof *work->x);
    for (int lane = 0; lane < count; lane++)
        work->x[solver->place[member_of(tags[lane])]].lane[lane] = sign_of(tags[lane]);
    ost_solve4(solver, work->x);
    for (int lane = 0; lane < count; lane++) {
        int32_t c = set->count++;
        set->tags[c] = tags[lane];
        set->gaps[c] = gap_at(tags[lane], work->unbounded);
        set->forces[c] = 0;
        for (int32_t other = 0; other <= c; other++)
            set->compliance[c][other] =
                sign_of(set->tags[other]) *
                work->x[solver->place[member_of(set->tags[other])]].lane[lane];
    }
}

static void apply_multipliers(const bounds_work *work)
{
    const ost_solver4 *solver = &work->system->solver;
    const ost_active_set *set = work->constraints;
    memset(work->x, 0, (size_t)solver->length * sizeof *work->x);
    for (int32_t c = 0; c < set->count; c++)
        work->x[solver->place[member_of(set->tags[c])]].lane[0] +=
            sign_of(set->tags[c]) * set->forces[c];
    ost_solve4(solver, work->x);
    for (int32_t m = 0; m < work->system->patch->free_count; m++)
        work->values[m] = work->unbounded[m] + work->x[solver->place[m]].lane[0];
}

ost_status ost_keep_in_bounds(const ost_polyharmonic *system, int max_rounds, double *values,
                              bool *converged, ost_memory *memory)
{
    double *unbounded = OST_TEMP(memory, double, system->patch->free_count);
    bounds_work work = {system, unbounded, values, OST_TEMP(memory, ost_active_set, 1),
                        OST_TEMP(memory, ost_vec4, system->solver.length)};
    if (memory->failed)
        return OST_NO_MEMORY;
    memcpy(unbounded, values, (size_t)system->patch->free_count * sizeof *values);

    for (int round = 0;; round++) {
        int32_t tags[MAX_NEW + 1];
        int count = find_violations(&work, tags);
        *converged = count == 0;
        if (*converged || round == max_rounds ||
            work.constraints->count + count > OST_MAX_CONSTRAINTS)
            return OST_OK;
        for (int first = 0; first < count; first += OST_QUAD)
            add_constraints(&work, tags + first,
                            count - first < OST_QUAD ? count - first : OST_QUAD);
        ost_solve_active_set(work.constraints, OST_BOUND_TOLERANCE / 4);
        apply_multipliers(&work);
    }
}
