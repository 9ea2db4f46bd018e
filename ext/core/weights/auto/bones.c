#include "weights/auto/bones.h"

#include "base/check.h"

/* A joint with a guessed tail also reaches this far towards its other children: the pelvis towards
 * the thighs, the palm towards each finger. */
static const double BRANCH_LENGTH = 0.5;

typedef struct {
    int32_t carrier; /* The bone that moves it: its own, or the nearest above. -1 for none. */
    bool leads_on;   /* Some joint below it deforms. */
    bool aimed;      /* Its tail is at a child. */
    bool curved;
} joint_facts;

typedef struct {
    const ost_skeleton *skeleton;
    const ost_surface *surface;
    joint_facts *facts;
    ost_bones *bones;
} bones_work;

static void add_segment(const bones_work *job, int32_t bone, ost_vec3 start, ost_vec3 end,
                        ost_doubt doubt)
{
    if (bone >= 0)
        job->bones->segments[job->bones->segment_count++] =
            (ost_segment){ost_to_surface_frame(job->surface, start),
                          ost_to_surface_frame(job->surface, end), bone, doubt};
}

static void learn_facts(const bones_work *job, const int32_t *order)
{
    const ost_skeleton *skeleton = job->skeleton;
    ost_bones *bones = job->bones;
    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = order[i], parent = skeleton->parents[joint];
        int32_t above = parent >= 0 ? job->facts[parent].carrier : -1;
        bones->of_joint[joint] = skeleton->deform[joint] ? bones->count : -1;
        job->facts[joint].carrier = skeleton->deform[joint] ? bones->count : above;
        if (skeleton->deform[joint])
            bones->parent[bones->count] = above, bones->joint[bones->count++] = joint;
    }
    for (int32_t i = skeleton->count - 1; i >= 0; i--) {
        int32_t joint = order[i], parent = skeleton->parents[joint];
        if (parent < 0)
            continue;
        job->facts[parent].leads_on |= job->facts[joint].leads_on || skeleton->deform[joint];
        job->facts[parent].aimed |=
            ost_distance(skeleton->tails[parent], skeleton->heads[joint]) == 0;
    }
}

static ost_doubt doubt_along(const bones_work *job, int32_t bone)
{
    bool is_root = bone >= 0 && job->bones->parent[bone] < 0;
    return is_root && job->skeleton->tails_are_guessed ? OST_SEGMENT_ROOT : OST_SEGMENT_PLAIN;
}

static ost_doubt doubt_of(const bones_work *job, int32_t joint)
{
    const ost_skeleton *skeleton = job->skeleton;
    joint_facts facts = job->facts[joint];
    int32_t parent = skeleton->parents[joint];
    bool carried = parent >= 0 && job->facts[parent].carrier >= 0;
    if (skeleton->tails_are_guessed && !facts.aimed && !facts.leads_on)
        return carried && skeleton->parents[parent] >= 0 ? OST_SEGMENT_END : OST_SEGMENT_FREE;
    return doubt_along(job, facts.carrier);
}

/* With guessed tails, a joint that does not deform still fills the body between two that do. */
static void lay_joint(const bones_work *job, int32_t joint)
{
    const ost_skeleton *skeleton = job->skeleton;
    const ost_vec3 *heads = skeleton->heads;
    joint_facts facts = job->facts[joint];
    int32_t parent = skeleton->parents[joint];
    if (!skeleton->deform[joint] && !(skeleton->tails_are_guessed && facts.leads_on))
        return;
    if (!facts.curved)
        add_segment(job, facts.carrier, heads[joint], skeleton->tails[joint], doubt_of(job, joint));
    if (skeleton->tails_are_guessed && parent >= 0 &&
        ost_distance(skeleton->tails[parent], heads[joint]) > 0)
        add_segment(job, job->facts[parent].carrier, heads[parent],
                    ost_lerp(heads[parent], heads[joint], BRANCH_LENGTH),
                    doubt_along(job, job->facts[parent].carrier));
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
    bones_work job = {skeleton, surface, OST_TEMP(memory, joint_facts, skeleton->count), bones};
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
        job.facts[curves->joints[c]].curved = true;
    learn_facts(&job, order);
    if (bones->count == 0)
        return OST_REJECT(error,
                          "the skeleton has no deforming bone: deform is False for all %d joints",
                          skeleton->count);

    for (int32_t i = 0; i < skeleton->count; i++)
        lay_joint(&job, order[i]);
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
