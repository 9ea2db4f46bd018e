#include "weights/auto/rigid.h"

#include "base/groups.h"
#include "weights/auto/teeth.h"

/* The fraction of a shell's weight that one joint needs to make it rigid, at probabilities of 0 and
 * of 1. A small shell that is tied to no large one opens no visible gap,
 * and needs only the third. */
static const double SHARE_IF_FLEXIBLE = 0.999, SHARE_IF_RIGID = 0.8, SHARE_IF_RIGID_AND_FREE = 0.55;

/* In the vote for a shell's joint, the surface that a node is tied to counts this many times as
 * much as the node. */
static const double TIE_VOTE = 6;

/* A tie to a large, loose, rigid shell keeps its strength where the body has FULL_TIE_WEIGHT on
 * that shell's joint, and loses it all at NO_TIE_WEIGHT. */
static const double FULL_TIE_WEIGHT = 0.7, NO_TIE_WEIGHT = 0.4;

typedef struct {
    const ost_proposal *proposal;
    const ost_node_weights *weights;
    const float *probabilities;
    ost_groups nodes, ties; /* The nodes and the ties, grouped by shell. */
    double *votes;          /* By joint: its votes for the current shell; zero between shells. */
} rigid_work;

/* Adds the row of `node`, times `strength`, to the votes, and returns the total added. Updates
 * `best`, the joint with most votes of those that are not locked at the shell's node `own`. */
static double add_votes(const rigid_work *job, int32_t own, int32_t node, double strength,
                        int32_t *best)
{
    ost_row row = ost_row_of(job->weights, node);
    for (int32_t k = 0; k < row.count; k++) {
        job->votes[row.items[k].joint] += strength * row.items[k].value;
        if (job->votes[row.items[k].joint] > job->votes[*best] &&
            !ost_is_barred(job->proposal, own, row.items[k].joint))
            *best = row.items[k].joint;
    }
    return strength * ost_row_sum(row);
}

static void clear_votes(const rigid_work *job, int32_t node)
{
    ost_row row = ost_row_of(job->weights, node);
    for (int32_t k = 0; k < row.count; k++)
        job->votes[row.items[k].joint] = 0;
}

/* Returns the joint with most of the shell's weight, and sets `share` to its fraction. The surfaces
 * that the shell is tied to count too, so a rivet goes with its plate, and a button between two
 * bones is not rigid. */
static int32_t main_joint(const rigid_work *job, int32_t shell, double *share, bool *is_anchored)
{
    const double *areas = job->proposal->areas;
    const ost_tie *ties = job->proposal->ties.items;
    const int32_t *nodes = job->nodes.items, *first = job->nodes.starts + shell;
    const int32_t *own_ties = job->ties.items, *first_tie = job->ties.starts + shell;
    int32_t best = job->proposal->bones->joint[0];
    double total = 0;
    for (int32_t i = first[0]; i < first[1]; i++)
        total += add_votes(job, nodes[i], nodes[i], areas[nodes[i]], &best);
    double own = total, anchored = 0;
    for (int32_t i = first_tie[0]; i < first_tie[1]; i++) {
        const ost_tie *tie = &ties[own_ties[i]];
        const ost_shell *shells = job->proposal->shells;
        const ost_shell *other = &shells[job->proposal->surface->shell[tie->corners[0]]];
        double yielding = other->area / ost_max(other->area + shells[shell].area, 1e-300);
        double vote = add_votes(job, tie->node, tie->corners[0],
                                TIE_VOTE * yielding * tie->strength * areas[tie->node], &best);
        total += vote, anchored += !ost_is_small_radius(other->radius) ? vote : 0;
    }
    *is_anchored =
        anchored > 0.1 * own || !ost_is_small_radius(job->proposal->shells[shell].radius);
    *share = job->votes[best] / ost_max(total, 1e-300);
    for (int32_t i = first[0]; i < first[1]; i++)
        clear_votes(job, nodes[i]);
    for (int32_t i = first_tie[0]; i < first_tie[1]; i++)
        clear_votes(job, ties[own_ties[i]].corners[0]);
    return best;
}

static int32_t choose_joint(const rigid_work *job, int32_t shell)
{
    const ost_proposal *proposal = job->proposal;
    const int32_t *first = job->nodes.items + job->nodes.starts[shell],
                  *last = job->nodes.items + job->nodes.starts[shell + 1];
    if (proposal->eyes[shell] >= 0 && !ost_is_barred(proposal, *first, proposal->eyes[shell]))
        return proposal->eyes[shell];
    double probability = 0, share;
    for (const int32_t *n = first; n < last; n++) {
        if (proposal->fixed && proposal->fixed[*n])
            return -1;
        probability += job->probabilities
                           ? job->probabilities[*n]
                           : (float)ost_is_small_radius(proposal->shells[shell].radius);
    }
    bool is_anchored;
    int32_t joint = main_joint(job, shell, &share, &is_anchored);
    if (proposal->chosen[shell])
        return ost_policy_of(proposal->kinds[shell]).is_rigid ? joint : -1;
    probability /= (double)(last - first);
    double least = is_anchored ? SHARE_IF_RIGID : SHARE_IF_RIGID_AND_FREE;
    bool rigid = share >= SHARE_IF_FLEXIBLE + probability * (least - SHARE_IF_FLEXIBLE);
    return rigid && proposal->surface->shell_count > 1 ? joint : -1;
}

ost_status ost_choose_rigid_shells(const ost_proposal *proposal, const ost_node_weights *weights,
                                   const float *probabilities, int32_t **joints, ost_memory *memory)
{
    const ost_surface *surface = proposal->surface;
    rigid_work job = {.proposal = proposal, .weights = weights, .probabilities = probabilities};
    job.votes = OST_TEMP(memory, double, weights->joint_count);
    *joints = OST_KEEP(memory, int32_t, surface->shell_count);
    OST_TRY(ost_group_by_key(surface->shell, NULL, surface->node_count, surface->shell_count,
                             &job.nodes, memory));
    int32_t *shells = OST_TEMP(memory, int32_t, proposal->ties.count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t t = 0; t < proposal->ties.count; t++)
        shells[t] = surface->shell[proposal->ties.items[t].node];
    OST_TRY(ost_group_by_key(shells, NULL, proposal->ties.count, surface->shell_count, &job.ties,
                             memory));
    for (int32_t s = 0; s < surface->shell_count; s++)
        (*joints)[s] = choose_joint(&job, s);
    OST_TRY(ost_find_teeth(proposal, weights, *joints, memory));
    for (int32_t s = 0; s < surface->shell_count; s++) {
        if ((*joints)[s] >= 0)
            proposal->kinds[s] = OST_KIND_RIGID;
    }
    return OST_OK;
}

void ost_bind_rigid_shells(const ost_surface *surface, const int32_t *joints,
                           const ost_node_weights *weights)
{
    for (int32_t n = 0; n < surface->node_count; n++) {
        if (joints[surface->shell[n]] >= 0)
            ost_give_wholly(weights, n, joints[surface->shell[n]]);
    }
}

void ost_weaken_grazing_ties(const ost_proposal *proposal, const ost_node_weights *weights,
                             const int32_t *joints)
{
    const int32_t *shells = proposal->surface->shell;
    for (int32_t t = 0; t < proposal->ties.count; t++) {
        ost_tie *tie = &proposal->ties.items[t];
        int32_t body_node = proposal->wraps[shells[tie->node]] ? tie->node : tie->corners[0];
        int32_t body = shells[body_node], part = shells[tie->node + tie->corners[0] - body_node];
        if (!proposal->wraps[body] || joints[body] >= 0 || joints[part] < 0 ||
            !ost_is_large_loose_shell(proposal, part))
            continue;
        double weight = ost_weight_in(ost_row_of(weights, body_node), joints[part]);
        tie->strength *=
            (float)ost_clamp((weight - NO_TIE_WEIGHT) / (FULL_TIE_WEIGHT - NO_TIE_WEIGHT), 0, 1);
    }
}
