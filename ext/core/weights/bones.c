#include "weights/bones.h"

#include "base/check.h"

/* A joint with a guessed tail also reaches this far towards its other deforming children: the
 * pelvis towards the thighs, the palm towards each finger. */
static const double BRANCH_LENGTH = 0.6;

static void add_segment(ost_bones *bones, const ost_surface *surface, int32_t joint, ost_vec3 start,
                        ost_vec3 end)
{
    if (bones->of_joint[joint] >= 0)
        bones->segments[bones->segment_count++] =
            (ost_segment){ost_to_surface_frame(surface, start), ost_to_surface_frame(surface, end),
                          bones->of_joint[joint]};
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
    bool *curved = OST_TEMP(memory, bool, skeleton->count);
    *bones = (ost_bones){
        .joint = OST_KEEP(memory, int32_t, skeleton->count),
        .of_joint = OST_KEEP(memory, int32_t, skeleton->count),
        .segments = OST_KEEP(memory, ost_segment, 2 * (int64_t)skeleton->count + curves->count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t c = 0; c < curves->count; c++)
        curved[curves->joints[c]] = true;

    const ost_vec3 *heads = skeleton->heads;
    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = order[i], parent = skeleton->parents[joint];
        bones->of_joint[joint] = skeleton->deform[joint] ? bones->count : -1;
        if (!skeleton->deform[joint])
            continue;
        bones->joint[bones->count++] = joint;
        if (!curved[joint])
            add_segment(bones, surface, joint, heads[joint], skeleton->tails[joint]);
        if (skeleton->tails_are_guessed && parent >= 0 &&
            ost_distance(skeleton->tails[parent], heads[joint]) > 0)
            add_segment(bones, surface, parent, heads[parent],
                        ost_lerp(heads[parent], heads[joint], BRANCH_LENGTH));
    }
    for (int64_t c = 0; c < curves->count; c++)
        add_segment(bones, surface, curves->joints[c], curves->ends[2 * c],
                    curves->ends[2 * c + 1]);
    if (bones->count == 0)
        return OST_REJECT(error,
                          "the skeleton has no deforming bone: deform is False for all %d joints",
                          skeleton->count);
    return OST_OK;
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
