#include "weights/auto/teeth.h"

#include "base/groups.h"

/* The head must block this fraction of the rays from a tooth. An open mouth lets some rays out, but
 * a part that sits on the skin lets out half. */
static const double ENCLOSED = 0.55;
/* The cheeks blend the jaw with the skull, so the gums of lower teeth may be less than half on the
 * jaw. If the jaw's fraction differs by CONTRAST between two shells, the threshold between upper
 * and lower teeth lies BITE of the way from the least to the greatest. */
static const double CONTRAST = 0.2, BITE = 0.4;
/* Where no two shells differ by CONTRAST, the jaw's fraction of the gums must be under
 * CLEARLY_UPPER or over CLEARLY_LOWER. */
static const double CLEARLY_UPPER = 0.15, CLEARLY_LOWER = 0.55;
enum { MOST_PROBES = 48 };

typedef enum { ELSEWHERE, ON_SKULL, ON_JAW, OWN_JOINT, PLACE_COUNT } joint_place;

typedef struct {
    const ost_proposal *proposal;
    const ost_node_weights *weights;
    int32_t jaw, skull; /* The joints of the jaw and of the skull. */
    uint8_t *places;    /* By joint: a joint_place. */
    ost_groups nodes;   /* The nodes, grouped by shell. */
    ost_bvh head;       /* The BVH of the shells that are not small. */
} teeth_work;

/* Finds the jaw and the skull, and which of the two each joint hangs from. Returns false unless
 * there is a jaw with a parent bone. */
static bool place_joints(teeth_work *job)
{
    const ost_bones *bones = job->proposal->bones;
    const uint8_t *roles = job->proposal->roles;
    int32_t jaw = 0;
    while (jaw < bones->count && roles[bones->joint[jaw]] != OST_JOINT_JAW)
        jaw++;
    if (jaw == bones->count || bones->parent[jaw] < 0)
        return false;
    job->jaw = bones->joint[jaw], job->skull = bones->joint[bones->parent[jaw]];
    job->places[job->jaw] = ON_JAW, job->places[job->skull] = ON_SKULL;
    for (int32_t b = bones->parent[jaw] + 1; b < bones->count; b++) {
        if (b != jaw && bones->parent[b] >= 0)
            job->places[bones->joint[b]] = job->places[bones->joint[bones->parent[b]]];
    }
    return true;
}

/* Adds the node's weights, times `factor`, to the sum for each joint_place. */
static void add_row(const teeth_work *job, int32_t node, double factor, double sums[PLACE_COUNT])
{
    ost_row row = ost_row_of(job->weights, node);
    for (int32_t i = 0; i < row.count; i++) {
        int32_t joint = row.items[i].joint;
        bool is_own = joint != job->skull && job->proposal->roles[joint] != OST_JOINT_JAW &&
                      job->proposal->roles[joint] != OST_JOINT_FACE;
        sums[job->places[joint]] += factor * row.items[i].value;
        sums[OWN_JOINT] += is_own * factor * row.items[i].value;
    }
}

static bool may_be_teeth(const teeth_work *job, int32_t shell)
{
    if (job->proposal->chosen[shell] || !ost_is_small_radius(job->proposal->shells[shell].radius))
        return false;
    double sums[PLACE_COUNT] = {0}, count = job->proposal->shells[shell].node_count;
    for (int32_t i = job->nodes.starts[shell]; i < job->nodes.starts[shell + 1]; i++) {
        int32_t node = job->nodes.items[i];
        if ((job->proposal->fixed && job->proposal->fixed[node]) ||
            ost_is_barred(job->proposal, node, job->jaw) ||
            ost_is_barred(job->proposal, node, job->skull))
            return false;
        add_row(job, node, 1 / count, sums);
    }
    return sums[ELSEWHERE] < 0.3 && sums[OWN_JOINT] < 0.3;
}

/* Returns the jaw's fraction of the weight on the surface around the shell, or -1 if the head does
 * not enclose the shell. */
static double jaw_share_of_gums(const teeth_work *job, int32_t shell)
{
    const ost_shell *shape = &job->proposal->shells[shell];
    if (ost_enclosure(&job->head, shape->middle) < ENCLOSED)
        return -1;
    double gums[PLACE_COUNT] = {0};
    int64_t total = shape->node_count, count = total < MOST_PROBES ? total : MOST_PROBES;
    for (int64_t i = 0; i < count; i++) {
        int32_t node = job->nodes.items[job->nodes.starts[shell] + i * total / count];
        ost_surface_point gum =
            ost_nearest_surface_point(&job->head, job->proposal->surface->points[node]);
        for (int k = 0; k < 3; k++)
            add_row(job, gum.triangle.v[k], gum.barycentric[k], gums);
    }
    return gums[ON_JAW] / ost_max(gums[ON_JAW] + gums[ON_SKULL], 1e-9);
}

/* Gives each shell of teeth the jaw or the skull. `fractions` is by shell: the jaw's fraction of
 * its gums, or negative if it is not teeth. */
static void choose_joints(const teeth_work *job, const double *fractions, int32_t *joints)
{
    int32_t count = job->proposal->surface->shell_count;
    double least = 1, most = 0, upper = CLEARLY_UPPER, lower = CLEARLY_LOWER;
    for (int32_t s = 0; s < count; s++) {
        if (fractions[s] >= 0)
            least = ost_min(least, fractions[s]), most = ost_max(most, fractions[s]);
    }
    if (most - least > CONTRAST)
        upper = lower = ost_min(least + BITE * (most - least), 0.5);
    for (int32_t s = 0; s < count; s++) {
        if (fractions[s] >= lower && joints[s] == job->skull)
            joints[s] = job->jaw;
        else if (fractions[s] >= 0 && joints[s] < 0)
            joints[s] = fractions[s] < upper ? job->skull : fractions[s] >= lower ? job->jaw : -1;
    }
}

ost_status ost_find_teeth(const ost_proposal *proposal, const ost_node_weights *weights,
                          int32_t *joints, ost_memory *memory)
{
    const ost_surface *surface = proposal->surface;
    teeth_work job = {.proposal = proposal, .weights = weights};
    job.places = OST_TEMP(memory, uint8_t, weights->joint_count);
    bool *large = OST_TEMP(memory, bool, surface->shell_count), any = false;
    double *fractions = OST_TEMP(memory, double, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    if (surface->shell_count == 1 || !place_joints(&job))
        return OST_OK;
    OST_TRY(ost_group_by_key(surface->shell, NULL, surface->node_count, surface->shell_count,
                             &job.nodes, memory));
    for (int32_t s = 0; s < surface->shell_count; s++) {
        large[s] = !ost_is_small_radius(proposal->shells[s].radius);
        fractions[s] = may_be_teeth(&job, s) ? 0 : -1;
        any |= fractions[s] == 0 && (joints[s] < 0 || joints[s] == job.skull);
    }
    if (any)
        OST_TRY(ost_build_shell_bvh(surface, large, &job.head, memory));
    if (job.head.triangle_count == 0)
        return OST_OK;
    for (int32_t s = 0; s < surface->shell_count; s++)
        fractions[s] = fractions[s] < 0 ? -1 : jaw_share_of_gums(&job, s);
    choose_joints(&job, fractions, joints);
    return OST_OK;
}
