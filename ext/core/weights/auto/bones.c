#include "weights/auto/bones.h"

#include "base/check.h"

/* A joint with a guessed tail also gets a segment over this fraction of the way to each of its
 * other children: the pelvis towards the thighs, the palm towards each finger. */
static const double BRANCH_LENGTH = 0.5;

typedef struct {
    int32_t moving_bone; /* The joint's own bone, or else its nearest ancestor's; -1 for none. */
    bool has_deforming_descendant; /* Some descendant of the joint deforms. */
    bool tail_at_child;            /* The joint's tail is at the head of a child. */
    bool curved;
} joint_info;

typedef struct {
    const ost_skeleton *skeleton;
    const ost_surface *surface;
    joint_info *info;
    ost_bones *bones;
} bones_work;

static void add_segment(const bones_work *job, int32_t bone, ost_vec3 start, ost_vec3 end,
                        ost_segment_guess guess)
{
    if (bone >= 0)
        job->bones->segments[job->bones->segment_count++] =
            (ost_segment){ost_to_surface_frame(job->surface, start),
                          ost_to_surface_frame(job->surface, end), bone, guess};
}

static void describe_joints(const bones_work *job, const int32_t *order)
{
    const ost_skeleton *skeleton = job->skeleton;
    ost_bones *bones = job->bones;
    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = order[i], parent = skeleton->parents[joint];
        int32_t above = parent >= 0 ? job->info[parent].moving_bone : -1;
        bones->of_joint[joint] = skeleton->deform[joint] ? bones->count : -1;
        job->info[joint].moving_bone = skeleton->deform[joint] ? bones->count : above;
        if (skeleton->deform[joint])
            bones->parent[bones->count] = above, bones->joint[bones->count++] = joint;
    }
    for (int32_t i = skeleton->count - 1; i >= 0; i--) {
        int32_t joint = order[i], parent = skeleton->parents[joint];
        if (parent < 0)
            continue;
        job->info[parent].has_deforming_descendant |=
            job->info[joint].has_deforming_descendant || skeleton->deform[joint];
        job->info[parent].tail_at_child |=
            ost_distance(skeleton->tails[parent], skeleton->heads[joint]) == 0;
    }
}

static ost_segment_guess guess_along(const bones_work *job, int32_t bone)
{
    bool is_root = bone >= 0 && job->bones->parent[bone] < 0;
    return is_root && job->skeleton->tails_are_guessed ? OST_SEGMENT_ROOT : OST_SEGMENT_PLAIN;
}

static ost_segment_guess guess_of(const bones_work *job, int32_t joint)
{
    const ost_skeleton *skeleton = job->skeleton;
    joint_info info = job->info[joint];
    int32_t parent = skeleton->parents[joint];
    bool has_bone_above = parent >= 0 && job->info[parent].moving_bone >= 0;
    if (skeleton->tails_are_guessed && !info.tail_at_child && !info.has_deforming_descendant)
        return has_bone_above && skeleton->parents[parent] >= 0 ? OST_SEGMENT_END
                                                                : OST_SEGMENT_FREE;
    return guess_along(job, info.moving_bone);
}

/* Adds the segments that end or start at a joint. With guessed tails, a joint that does not deform
 * still gets one if it lies between two that do, on behalf of the bone above it. */
static void add_joint_segments(const bones_work *job, int32_t joint)
{
    const ost_skeleton *skeleton = job->skeleton;
    const ost_vec3 *heads = skeleton->heads;
    joint_info info = job->info[joint];
    int32_t parent = skeleton->parents[joint];
    if (!skeleton->deform[joint] && !(skeleton->tails_are_guessed && info.has_deforming_descendant))
        return;
    if (!info.curved)
        add_segment(job, info.moving_bone, heads[joint], skeleton->tails[joint],
                    guess_of(job, joint));
    if (skeleton->tails_are_guessed && parent >= 0 &&
        ost_distance(skeleton->tails[parent], heads[joint]) > 0)
        add_segment(job, job->info[parent].moving_bone, heads[parent],
                    ost_lerp(heads[parent], heads[joint], BRANCH_LENGTH),
                    guess_along(job, job->info[parent].moving_bone));
}

ost_status ost_find_bones(const ost_skeleton *skeleton, const ost_curves *curves,
                          const ost_surface *surface, ost_bones *bones, ost_memory *memory,
                          ost_error *error)
{
    int32_t *order;
    OST_TRY(ost_check_skeleton(skeleton, &order, memory, error));
    OST_TRY(ost_check_indices("curves", curves->joints, curves->count, 1, skeleton->count, "joints",
                              error));
    OST_TRY(ost_check_finite("curves", (const double *)curves->ends, curves->count, 6, error));
    bones_work job = {skeleton, surface, OST_TEMP(memory, joint_info, skeleton->count), bones};
    *bones = (ost_bones){
        .joint_count = skeleton->count,
        .joint = OST_KEEP(memory, int32_t, skeleton->count),
        .parent = OST_KEEP(memory, int32_t, skeleton->count),
        .of_joint = OST_KEEP(memory, int32_t, skeleton->count),
        .segments = OST_KEEP(memory, ost_segment, 2 * (int64_t)skeleton->count + curves->count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t c = 0; c < curves->count; c++)
        job.info[curves->joints[c]].curved = true;
    describe_joints(&job, order);
    if (bones->count == 0)
        return OST_REJECT(error,
                          "the skeleton has no deforming bone: deform is False for all %d joints",
                          skeleton->count);

    for (int32_t i = 0; i < skeleton->count; i++)
        add_joint_segments(&job, order[i]);
    for (int64_t c = 0; c < curves->count; c++)
        add_segment(&job, bones->of_joint[curves->joints[c]], curves->ends[2 * c],
                    curves->ends[2 * c + 1], OST_SEGMENT_PLAIN);
    return OST_OK;
}

ost_vec3 ost_nearest_on_bone(const ost_bones *bones, int32_t bone, ost_vec3 point)
{
    ost_vec3 nearest = point;
    double least = INFINITY;
    for (int32_t s = 0; s < bones->segment_count; s++) {
        const ost_segment *segment = &bones->segments[s];
        if (segment->bone != bone)
            continue;
        ost_vec3 on = ost_nearest_on_segment(point, segment->start, segment->end);
        if (ost_distance(on, point) < least)
            least = ost_distance(on, point), nearest = on;
    }
    return nearest;
}

int32_t ost_nearest_bone(const ost_bones *bones, const bool *barred, ost_vec3 point)
{
    int32_t nearest = 0;
    double least = INFINITY;
    for (int32_t s = 0; s < bones->segment_count; s++) {
        const ost_segment *segment = &bones->segments[s];
        double distance =
            ost_distance(point, ost_nearest_on_segment(point, segment->start, segment->end));
        if (distance < least && !(barred && barred[segment->bone])) {
            least = distance;
            nearest = segment->bone;
        }
    }
    return nearest;
}
