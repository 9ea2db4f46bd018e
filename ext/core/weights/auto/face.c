#include "weights/auto/face.h"

enum { LEAST_FACE_BONES = 24 };

typedef struct {
    /* Means over the shell's nodes: the weight on face joints, the weight on mouth joints, and the
     * probability of being rigid. */
    double on_face, on_mouth, rigid;
    double of_face; /* The shell's fraction of all the weight that face joints have. */
} shell_means;

typedef enum {
    PROPOSED, /* Skin and lashes go back to the proposal. */
    /* Teeth and the like keep the correction, and are rigid if nearly all on one joint. */
    CORRECTED,
    WITH_SKULL, /* Hair and glasses give their weight on face joints to the skull. */
} treatment;

static bool is_face_joint(const ost_proposal *proposal, int32_t joint)
{
    return proposal->roles[joint] >= OST_JOINT_JAW && proposal->roles[joint] <= OST_JOINT_EAR;
}

/* Returns the head's joint if the skeleton is a dense face rig with tails, and otherwise -1. */
static int32_t find_skull(const ost_proposal *proposal)
{
    int32_t skull = -1, count = 0;
    for (int32_t b = proposal->bones->count - 1; b >= 0; b--) {
        int32_t joint = proposal->bones->joint[b];
        skull = proposal->roles[joint] == OST_JOINT_HEAD ? joint : skull;
        count += is_face_joint(proposal, joint);
    }
    return count >= LEAST_FACE_BONES && !proposal->skeleton->tails_are_guessed ? skull : -1;
}

static void measure(const ost_proposal *proposal, const ost_correction *correction, float *on_face,
                    shell_means *shells)
{
    double total = 1e-9;
    for (int32_t n = 0; n < proposal->surface->node_count; n++) {
        int32_t shell = proposal->surface->shell[n];
        double count = proposal->shells[shell].node_count;
        ost_row row = ost_row_of(&proposal->weights, n);
        for (int32_t i = 0; i < row.count; i++) {
            ost_influence item = row.items[i];
            on_face[n] += is_face_joint(proposal, item.joint) ? item.value : 0;
            if (proposal->roles[item.joint] == OST_JOINT_MOUTH)
                shells[shell].on_mouth += item.value / count;
        }
        on_face[n] = fminf(on_face[n], 1);
        shells[shell].on_face += on_face[n] / count;
        shells[shell].rigid += correction->rigid[n] / count;
        total += on_face[n];
    }
    for (int32_t s = 0; s < proposal->surface->shell_count; s++)
        shells[s].of_face = shells[s].on_face * proposal->shells[s].node_count / total;
}

static treatment treatment_of(const ost_proposal *proposal, int32_t shell, shell_means means)
{
    if (!ost_is_small_radius(proposal->shells[shell].radius) && means.of_face > 0.3)
        return PROPOSED;
    if (means.on_face < 0.6)
        return WITH_SKULL;
    return means.rigid > 0.5 || means.on_mouth > 0.2 ? CORRECTED : PROPOSED;
}

ost_status ost_keep_face_proposal(const ost_proposal *proposal, ost_correction *correction,
                                  ost_memory *memory)
{
    int32_t skull = find_skull(proposal);
    if (skull < 0)
        return OST_OK;
    const ost_surface *surface = proposal->surface;
    ost_node_weights *weights = &correction->weights;
    float *on_face = OST_TEMP(memory, float, surface->node_count);
    shell_means *shells = OST_TEMP(memory, shell_means, surface->shell_count);
    correction->uncorrected = OST_KEEP(memory, float, surface->node_count);
    ost_entries entries;
    int64_t most = ost_count_influences(weights) + ost_count_influences(&proposal->weights);
    OST_TRY(ost_reserve_entries(&entries, most, memory));
    measure(proposal, correction, on_face, shells);

    for (int32_t n = 0; n < surface->node_count; n++) {
        treatment how = treatment_of(proposal, surface->shell[n], shells[surface->shell[n]]);
        float kept = correction->uncorrected[n] = how == PROPOSED ? on_face[n] : 0;
        int32_t first = entries.count;
        ost_append_row(&entries, n, ost_row_of(weights, n), 1 - kept);
        if (kept > 0)
            ost_append_row(&entries, n, ost_row_of(&proposal->weights, n), kept);
        for (int32_t e = first; how == WITH_SKULL && e < entries.count; e++) {
            if (is_face_joint(proposal, entries.columns[e]) && !ost_is_barred(proposal, n, skull))
                entries.columns[e] = skull;
        }
        correction->stiff[n] *= 1 - kept, correction->rigid[n] *= 1 - kept;
        correction->rigid[n] = how == CORRECTED ? 1 : correction->rigid[n];
        correction->mismatch[n] *= 1 - kept, correction->sharpness[n] *= 1 - kept;
    }
    for (int32_t t = 0; t < proposal->ties.count; t++) {
        ost_tie *tie = &proposal->ties.items[t];
        tie->strength *= fmaxf(1 - 4 * fmaxf(on_face[tie->node], on_face[tie->corners[0]]), 0);
    }
    for (int32_t s = 0; s < surface->shell_count; s++) {
        if (!proposal->chosen[s] && ost_is_small_radius(proposal->shells[s].radius) &&
            treatment_of(proposal, s, shells[s]) == PROPOSED)
            proposal->kinds[s] = OST_KIND_FOLLOWS;
    }
    return ost_gather_influences(&entries, surface->node_count, weights->joint_count, weights,
                                 memory);
}
