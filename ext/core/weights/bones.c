#include "weights/bones.h"

/* A joint with a guessed tail also reaches this far towards its other deforming children: the
 * pelvis towards the thighs, the palm towards each finger. */
static const double BRANCH_LENGTH = 0.6;

ost_status ost_find_bones(const ost_skeleton *skeleton, const ost_surface *surface,
                          ost_bones *bones, ost_memory *memory, ost_error *error)
{
    int32_t *order;
    OST_TRY(ost_check_skeleton(skeleton, &order, memory, error));
    int32_t *bone_of = OST_TEMP(memory, int32_t, skeleton->count);
    *bones = (ost_bones){
        .joint = OST_KEEP(memory, int32_t, skeleton->count),
        .segments = OST_KEEP(memory, ost_segment, 2 * (int64_t)skeleton->count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = order[i], parent = skeleton->parents[joint];
        if (!skeleton->deform[joint])
            continue;
        bone_of[joint] = bones->count;
        bones->joint[bones->count++] = joint;
        ost_vec3 head = ost_to_surface_frame(surface, skeleton->heads[joint]);
        ost_vec3 tail = ost_to_surface_frame(surface, skeleton->tails[joint]);
        bones->segments[bones->segment_count++] = (ost_segment){head, tail, bone_of[joint]};

        bool branches = skeleton->tails_are_guessed && parent >= 0 && skeleton->deform[parent] &&
                        ost_distance(skeleton->tails[parent], skeleton->heads[joint]) > 0;
        if (branches) {
            ost_vec3 base = ost_to_surface_frame(surface, skeleton->heads[parent]);
            bones->segments[bones->segment_count++] =
                (ost_segment){base, ost_lerp(base, head, BRANCH_LENGTH), bone_of[parent]};
        }
    }
    if (bones->count == 0)
        return OST_REJECT(error,
                          "the skeleton has no deforming bone: deform is False for all %d joints",
                          skeleton->count);
    return OST_OK;
}

int32_t ost_nearest_bone(const ost_bones *bones, ost_vec3 point)
{
    int32_t nearest = 0;
    double least = INFINITY;
    for (int32_t s = 0; s < bones->segment_count; s++) {
        const ost_segment *segment = &bones->segments[s];
        double distance =
            ost_distance(point, ost_nearest_on_segment(point, segment->start, segment->end));
        if (distance < least) {
            least = distance;
            nearest = segment->bone;
        }
    }
    return nearest;
}
