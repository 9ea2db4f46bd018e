#include "weights/auto/parts.h"

#include <string.h>

/* A small shell is rigid if this share of it is on one joint. So is a
 * solid one of any size, such as a helmet or a robot's forearm, at the greater share. */
static const double SHARE_IF_SMALL = 0.7, SHARE_IF_SOLID = 0.85;

typedef struct {
    const ost_owned_surface *owned;
    const bool *fixed;
    const ost_shell_kinds *kinds;
    ost_node_weights *weights;
    ost_groups nodes; /* By shell. */
    double *held;     /* By joint; zero between shells. */
} stiffening;

/* The joint that has most of the shell, and its share. */
static int32_t main_joint(const stiffening *job, int32_t shell, double *share)
{
    const int32_t *first = job->nodes.items + job->nodes.starts[shell],
                  *last = job->nodes.items + job->nodes.starts[shell + 1];
    int32_t best = job->owned->bones->joint[0];
    double total = 0;
    for (const int32_t *n = first; n < last; n++) {
        ost_row row = ost_row_of(job->weights, *n);
        for (int32_t k = 0; k < row.count; k++) {
            total += job->owned->areas[*n] * row.items[k].value;
            job->held[row.items[k].joint] += job->owned->areas[*n] * row.items[k].value;
            if (job->held[row.items[k].joint] > job->held[best])
                best = row.items[k].joint;
        }
    }
    *share = job->held[best] / ost_max(total, 1e-300);
    for (const int32_t *n = first; n < last; n++) {
        ost_row row = ost_row_of(job->weights, *n);
        for (int32_t k = 0; k < row.count; k++)
            job->held[row.items[k].joint] = 0;
    }
    return best;
}

static void stiffen(const stiffening *job, int32_t shell)
{
    const ost_shell_kinds *kinds = job->kinds;
    const int32_t *first = job->nodes.items + job->nodes.starts[shell],
                  *last = job->nodes.items + job->nodes.starts[shell + 1];
    bool any_fixed = false;
    for (const int32_t *n = first; job->fixed && n < last; n++)
        any_fixed |= job->fixed[*n];
    double share;
    int32_t joint = main_joint(job, shell, &share);
    bool rigid = (2 * kinds->shells[shell].radius <= OST_SMALL_SHELL && share >= SHARE_IF_SMALL) ||
                 (ost_is_solid(&kinds->shells[shell]) && share >= SHARE_IF_SOLID &&
                  job->owned->surface->shell_count > 1);
    if (!rigid && kinds->holders[shell] >= 0)
        rigid = true, joint = kinds->holders[shell];
    rigid = kinds->chosen[shell] ? kinds->kinds[shell] == OST_KIND_RIGID : rigid;
    if (!rigid || any_fixed)
        return;
    kinds->kinds[shell] = OST_KIND_RIGID;
    for (const int32_t *n = first; n < last; n++)
        ost_give_wholly(job->weights, *n, joint);
}

ost_status ost_weight_parts(const ost_owned_surface *owned, const bool *fixed,
                            const ost_shell_kinds *kinds, ost_node_weights *weights,
                            ost_progress *progress, ost_memory *memory, ost_error *error)
{
    const ost_surface *surface = owned->surface;
    bool *carries = OST_TEMP(memory, bool, surface->shell_count),
         *rides = OST_TEMP(memory, bool, surface->shell_count);
    stiffening job = {owned,   fixed, kinds,
                      weights, {0},   OST_TEMP(memory, double, weights->joint_count)};
    OST_TRY(ost_group_by_key(surface->shell, NULL, surface->node_count, surface->shell_count,
                             &job.nodes, memory));
    for (int32_t s = 0; s < surface->shell_count; s++) {
        carries[s] = kinds->kinds[s] == OST_KIND_SKIN ||
                     (kinds->kinds[s] == OST_KIND_RIGID && kinds->wraps[s]);
        if (carries[s])
            stiffen(&job, s);
    }
    for (int garments = 1; garments >= 0; garments--) {
        for (int32_t s = 0; s < surface->shell_count; s++)
            rides[s] = !carries[s] &&
                       (!garments || (kinds->wraps[s] && kinds->kinds[s] == OST_KIND_FOLLOWS));
        ost_following following = {surface, carries, rides, kinds->kinds, fixed, garments, NULL};
        if (memcmp(carries, kinds->wraps, (size_t)surface->shell_count * sizeof *carries) == 0)
            following.seating = &kinds->wrapping;
        OST_TRY(ost_follow(&following, weights, progress, memory, error));
        for (int32_t s = 0; s < surface->shell_count; s++) {
            if (rides[s])
                stiffen(&job, s);
            carries[s] |= rides[s];
        }
    }
    return OST_OK;
}
