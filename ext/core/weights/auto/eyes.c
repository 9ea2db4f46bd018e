#include "weights/auto/eyes.h"

#include "base/groups.h"

/* The limits within which a shell around a joint counts as an eyeball. In a game, an eyeball is
 * often only the front of a ball. */
typedef struct {
    double radius; /* The largest radius, in the surface's frame: 0.03 is 4 cm on a human. */
    /* The least mean cosine between the shell's normals and the direction from the joint. */
    double roundness;
    double solid_angle; /* The least solid angle that the shell subtends at the joint. */
} ball_limits;

static const ball_limits IF_NAMED = {0.08, 0.8, 1}, IF_UNNAMED = {0.03, 0.9, 3};

/* A joint named as an eye that has no round ball may take a flat-backed one: half a ball has
 * roundness 2/3. */
static const ball_limits IF_FLAT_BACKED = {0.04, 0.6, 1};

/* An iris or a cornea lies within this many of the eyeball's radii,
 * and is about as round as the ball. */
static const double ON_THE_BALL = 1.2;

/* A shell over the eyeball that subtends a solid angle between these two is a lid: no iris is so
 * large, and a cornea goes all the way round. */
static const double LEAST_LID = 2, GREATEST_LID = 9;

typedef struct {
    ost_proposal *proposal;
    ost_groups triangles; /* The triangles, grouped by shell. */
} eyes_work;

static ball_limits measure_about(const eyes_work *job, int32_t shell, ost_vec3 centre)
{
    const ost_surface *surface = job->proposal->surface;
    ball_limits sums = {0};
    for (int32_t i = job->triangles.starts[shell]; i < job->triangles.starts[shell + 1]; i++) {
        ost_triangle triangle = surface->triangles[job->triangles.items[i]];
        ost_vec3 offset = ost_sub(ost_triangle_centre(surface->points, triangle), centre);
        double distance = ost_max(ost_length(offset), 1e-9);
        double seen = fabs(ost_dot(ost_triangle_area_vector(surface->points, triangle), offset)) /
                      distance / 2;
        sums.radius = ost_max(sums.radius, distance);
        sums.roundness += seen / ost_max(job->proposal->shells[shell].area, 1e-30);
        sums.solid_angle += seen / (distance * distance);
    }
    return sums;
}

static int role_of(const ost_proposal *proposal, int32_t bone)
{
    return proposal->roles[proposal->bones->joint[bone]];
}

static ost_vec3 head_of(const ost_proposal *proposal, int32_t joint)
{
    return ost_to_surface_frame(proposal->surface, proposal->skeleton->heads[joint]);
}

/* Whether the bone could be an eye: it is an end bone, or it has the role of an eye and its child
 * does too, as an iris has. */
static bool may_be_eye(const ost_proposal *proposal, int32_t bone)
{
    const ost_bones *bones = proposal->bones;
    bool is_end = bone + 1 == bones->count || bones->parent[bone + 1] != bone;
    int role = role_of(proposal, bone);
    if (role == OST_JOINT_EYE)
        return is_end || role_of(proposal, bone + 1) == OST_JOINT_EYE;
    return is_end && bones->parent[bone] >= 0 &&
           (role == OST_JOINT_OTHER || role == OST_JOINT_FACE);
}

static bool is_free_within(const ost_proposal *proposal, int32_t shell, ost_vec3 centre,
                           double reach)
{
    return proposal->eyes[shell] < 0 && proposal->shells[shell].radius < 1.5 * reach &&
           ost_distance(proposal->shells[shell].middle, centre) < reach &&
           (!proposal->chosen[shell] || ost_policy_of(proposal->kinds[shell]).is_rigid);
}

/* Gives the joint the shells of its eyeball, and returns the ball's radius, or 0 if there is none.
 * The ball is the innermost shell within the limits,
 * since a lens or a lid may be within them too. */
static double assign_eyeball(const eyes_work *job, int32_t joint, ball_limits limits)
{
    const ost_proposal *proposal = job->proposal;
    ost_vec3 centre = head_of(proposal, joint);
    double radius = INFINITY;
    for (int32_t s = 0; s < proposal->surface->shell_count; s++) {
        if (!is_free_within(proposal, s, centre,
                            ost_min(limits.radius, 3 * proposal->shells[s].radius)))
            continue;
        ball_limits found = measure_about(job, s, centre);
        if (found.radius < limits.radius && found.roundness > limits.roundness &&
            found.solid_angle > limits.solid_angle)
            radius = ost_min(radius, found.radius);
    }
    for (int32_t s = 0; radius < INFINITY && s < proposal->surface->shell_count; s++) {
        if (!is_free_within(proposal, s, centre, ON_THE_BALL * radius))
            continue;
        ball_limits found = measure_about(job, s, centre);
        bool is_lid = found.radius > 1.02 * radius && found.solid_angle > LEAST_LID &&
                      found.solid_angle < GREATEST_LID;
        bool is_round = found.roundness > ost_min(limits.roundness, IF_NAMED.roundness);
        if (found.radius < ON_THE_BALL * radius && is_round && !is_lid)
            proposal->eyes[s] = joint;
    }
    return radius < INFINITY ? radius : 0;
}

/* Sets `is_eye` for every eye joint inside the ball, such as one that scales the iris, so that none
 * of them heats the lids. */
static void mark_eye_joints(const ost_proposal *proposal, int32_t joint, double radius,
                            bool *is_eye)
{
    for (int32_t b = 0; b < proposal->bones->count; b++) {
        double distance =
            ost_distance(head_of(proposal, proposal->bones->joint[b]), head_of(proposal, joint));
        is_eye[b] |= role_of(proposal, b) == OST_JOINT_EYE && distance < ON_THE_BALL * radius;
    }
}

/* Whether every mesh has an unlocked bone that is not an eye.
 * A mesh that has none needs the eyes' heat. */
static bool leaves_a_bone(const ost_proposal *proposal, const bool *is_eye)
{
    int32_t count = proposal->bones->count;
    const bool *barred = proposal->bars.barred;
    for (int64_t set = 0; set < (barred ? proposal->bars.set_count : 1); set++) {
        bool any = false;
        for (int32_t b = 0; b < count; b++)
            any |= !is_eye[b] && !(barred && barred[set * count + b]);
        if (!any)
            return false;
    }
    return true;
}

ost_status ost_find_eyes(ost_proposal *proposal, ost_memory *memory)
{
    const ost_surface *surface = proposal->surface;
    ost_bones *bones = proposal->bones;
    eyes_work job = {.proposal = proposal};
    proposal->eyes = OST_KEEP(memory, int32_t, surface->shell_count);
    int32_t *shells = OST_TEMP(memory, int32_t, surface->triangle_count);
    bool *is_eye = OST_TEMP(memory, bool, bones->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < surface->shell_count; s++)
        proposal->eyes[s] = -1;
    if (surface->shell_count == 1)
        return OST_OK;
    for (int32_t t = 0; t < surface->triangle_count; t++)
        shells[t] = surface->shell[surface->triangles[t].v[0]];
    OST_TRY(ost_group_by_key(shells, NULL, surface->triangle_count, surface->shell_count,
                             &job.triangles, memory));
    /* A lid's joint may share the eye's centre,
     * so the joints that are named as eyes choose first. */
    for (int named = 1; named >= 0; named--) {
        for (int32_t b = 0; b < bones->count; b++) {
            if ((role_of(proposal, b) == OST_JOINT_EYE) != named || !may_be_eye(proposal, b))
                continue;
            double radius = assign_eyeball(&job, bones->joint[b], named ? IF_NAMED : IF_UNNAMED);
            if (radius == 0 && named && !is_eye[b])
                radius = assign_eyeball(&job, bones->joint[b], IF_FLAT_BACKED);
            is_eye[b] |= radius > 0;
            if (radius > 0 && named)
                mark_eye_joints(proposal, bones->joint[b], radius, is_eye);
        }
    }
    if (!leaves_a_bone(proposal, is_eye))
        return OST_OK;
    int32_t kept = 0;
    for (int32_t s = 0; s < bones->segment_count; s++) {
        bones->segments[kept] = bones->segments[s];
        kept += !is_eye[bones->segments[s].bone];
    }
    bones->segment_count = kept;
    return OST_OK;
}
