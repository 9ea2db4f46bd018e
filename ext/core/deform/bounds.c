#include "deform/bounds.h"

#include <string.h>

#include "sparse/contacts.h"

enum { MOST_NEW = 48 };

/* A contact's tag is its member if it pushes up, and the complement of that if it pushes down. */
typedef struct {
    const ost_polyharmonic *system;
    const double *unbounded;
    double *values;
    ost_contacts *contacts;
    ost_quad *x;
} propping;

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

static bool is_peak(const propping *job, int32_t tag)
{
    const ost_patch *patch = job->system->patch;
    int32_t m = member_of(tag);
    for (int32_t i = patch->first_neighbour[m]; i < patch->first_neighbour[m + 1]; i++) {
        int32_t other = patch->neighbours[i];
        if (other < patch->free_count && sign_of(tag) * (job->values[other] - job->values[m]) < 0)
            return false;
    }
    return true;
}

/* Lists the peaks that are out of bounds, deepest first, as far as there is room. */
static int find_breaches(const propping *job, int32_t tags[MOST_NEW + 1])
{
    int count = 0;
    for (int32_t m = 0; m < job->system->patch->free_count; m++) {
        int32_t tag = job->values[m] < 0.5 ? m : ~m;
        double gap = gap_at(tag, job->values);
        if (gap >= -OST_BOUND_TOLERANCE || !is_peak(job, tag))
            continue;
        int place = count;
        for (; place > 0 && gap < gap_at(tags[place - 1], job->values); place--)
            tags[place] = tags[place - 1];
        tags[place] = tag;
        count += count < MOST_NEW;
    }
    return count;
}

/* Up to four, in one solve. */
static void add_contacts(const propping *job, const int32_t *tags, int count)
{
    const ost_quad_solver *solver = &job->system->solver;
    ost_contacts *set = job->contacts;
    memset(job->x, 0, (size_t)solver->length * sizeof *job->x);
    for (int lane = 0; lane < count; lane++)
        job->x[solver->place[member_of(tags[lane])]].lane[lane] = sign_of(tags[lane]);
    ost_solve_quads(solver, job->x);
    for (int lane = 0; lane < count; lane++) {
        int32_t c = set->count++;
        set->tags[c] = tags[lane];
        set->gaps[c] = gap_at(tags[lane], job->unbounded);
        set->forces[c] = 0;
        for (int32_t other = 0; other <= c; other++)
            set->compliance[c][other] =
                sign_of(set->tags[other]) *
                job->x[solver->place[member_of(set->tags[other])]].lane[lane];
    }
}

static void apply_forces(const propping *job)
{
    const ost_quad_solver *solver = &job->system->solver;
    const ost_contacts *set = job->contacts;
    memset(job->x, 0, (size_t)solver->length * sizeof *job->x);
    for (int32_t c = 0; c < set->count; c++)
        job->x[solver->place[member_of(set->tags[c])]].lane[0] +=
            sign_of(set->tags[c]) * set->forces[c];
    ost_solve_quads(solver, job->x);
    for (int32_t m = 0; m < job->system->patch->free_count; m++)
        job->values[m] = job->unbounded[m] + job->x[solver->place[m]].lane[0];
}

ost_status ost_keep_in_bounds(const ost_polyharmonic *system, int most_rounds, double *values,
                              bool *settled, ost_memory *memory)
{
    double *unbounded = OST_TEMP(memory, double, system->patch->free_count);
    propping job = {system, unbounded, values, OST_TEMP(memory, ost_contacts, 1),
                    OST_TEMP(memory, ost_quad, system->solver.length)};
    if (memory->failed)
        return OST_NO_MEMORY;
    memcpy(unbounded, values, (size_t)system->patch->free_count * sizeof *values);

    for (int round = 0;; round++) {
        int32_t tags[MOST_NEW + 1];
        int count = find_breaches(&job, tags);
        *settled = count == 0;
        if (*settled || round == most_rounds || job.contacts->count + count > OST_MOST_CONTACTS)
            return OST_OK;
        for (int first = 0; first < count; first += OST_QUAD)
            add_contacts(&job, tags + first, count - first < OST_QUAD ? count - first : OST_QUAD);
        ost_settle_contacts(job.contacts, OST_BOUND_TOLERANCE / 4);
        apply_forces(&job);
    }
}
