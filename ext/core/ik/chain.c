#include "ik/chain.h"

#include <string.h>

#include "base/check.h"

/* How far rounding to float32 may put a pose outside its limits, in stereographic coordinates. */
static const double LIMIT_TOLERANCE = 1e-6;

static bool is_uniform(ost_vec3 scale)
{
    return fabs(scale.x - scale.y) + fabs(scale.x - scale.z) <= 1e-5 * fabs(scale.x);
}

static bool can_move(const ost_ik_settings *settings)
{
    for (int a = 0; a < OST_IK_AXES; a++) {
        if (settings->stiffness[a] < 1)
            return true;
    }
    return false;
}

static void add_link(const ost_ik_rig *rig, int32_t joint, int32_t parent, ost_ik_chain *chain)
{
    const ost_skeleton *skeleton = &rig->skeleton;
    ost_mat4 rest = ost_rest_matrix(skeleton, joint);
    ost_quat rotation = ost_quat_normalize(skeleton->orientations[joint]);
    if (parent >= 0) {
        ost_mat4 above = ost_rest_matrix(skeleton, skeleton->parents[joint]), inverse;
        ost_mat4_invert(&above, &inverse);
        rest = ost_mat4_multiply(&inverse, &rest);
        ost_quat parent_orientation =
            ost_quat_normalize(skeleton->orientations[skeleton->parents[joint]]);
        rotation = ost_quat_multiply(ost_quat_conjugate(parent_orientation), rotation);
    }
    chain->uniform_scale &= is_uniform(skeleton->scales[joint]);
    chain->links[chain->link_count++] = (ost_ik_link){
        .source = joint,
        .parent = parent,
        .rest = ost_mat3_of(&rest),
        .rest_offset = ost_mat4_column(&rest, 3),
        .rest_rotation = rotation,
        .first_tip = chain->tip_count,
        .moves = can_move(&rig->settings[joint]) || (parent >= 0 && chain->links[parent].moves),
    };
}

static void add_tip(const ost_ik_rig *rig, int32_t effector, ost_ik_chain *chain)
{
    const ost_skeleton *skeleton = &rig->skeleton;
    ost_ik_tip *tip = &chain->tips[chain->tip_count++];
    *tip = (ost_ik_tip){effector, chain->link_count - 1, rig->effectors[effector], 0};
    ost_mat4 rest = ost_rest_matrix(skeleton, rig->effector_joints[effector]);
    ost_vec3 point = ost_mat4_point(&rest, tip->effector.offset);
    for (int32_t l = tip->link; l >= 0; l = chain->links[l].parent) {
        ost_ik_link *link = &chain->links[l];
        link->end_tip = chain->tip_count;
        tip->length += link->moves ? ost_distance(point, skeleton->heads[link->source]) : 0;
        point = skeleton->heads[link->source];
    }
    chain->length = ost_max(chain->length, tip->length);
}

static void set_up_joints(const ost_ik_rig *rig, ost_ik_chain *chain)
{
    chain->length = chain->length > 1e-100 ? chain->length : 1;
    for (int32_t t = 0; t < chain->tip_count; t++) {
        if (chain->tips[t].length < 1e-6 * chain->length)
            chain->tips[t].length = chain->length;
    }
    for (int32_t l = 0; l < chain->link_count; l++) {
        ost_ik_link *link = &chain->links[l];
        double unit = ost_length(rig->skeleton.scales[link->source]) / sqrt(3);
        ost_ik_set_up_joint(&rig->settings[link->source], chain->length / unit, &link->joint);
        chain->yields |= link->joint.yields;
    }
}

ost_status ost_ik_build_chain(const ost_ik_rig *rig, ost_ik_chain *chain, ost_memory *memory,
                              ost_error *error)
{
    const ost_skeleton *skeleton = &rig->skeleton;
    int32_t *order;
    OST_TRY(ost_check_skeleton(skeleton, &order, memory, error));
    OST_TRY(ost_check_indices("effectors", rig->effector_joints, rig->effector_count, 1,
                              skeleton->count, "joints", error));
    OST_TRY(ost_check_finite("effectors", (const double *)rig->effectors, rig->effector_count,
                             sizeof(ost_ik_effector) / sizeof(double), error));
    bool *needed = OST_TEMP(memory, bool, skeleton->count);
    int32_t *link_of = OST_TEMP(memory, int32_t, skeleton->count), count = 0;
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t e = 0; e < rig->effector_count; e++) {
        for (int32_t j = rig->effector_joints[e]; j >= 0 && !needed[j]; j = skeleton->parents[j]) {
            needed[j] = true;
            count++;
        }
    }
    *chain = (ost_ik_chain){.joint_count = skeleton->count, .uniform_scale = true};
    chain->links = OST_KEEP(memory, ost_ik_link, count);
    chain->tips = OST_KEEP(memory, ost_ik_tip, rig->effector_count);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = order[i], parent = skeleton->parents[joint];
        if (!needed[joint])
            continue;
        link_of[joint] = chain->link_count;
        add_link(rig, joint, parent < 0 ? -1 : link_of[parent], chain);
        for (int32_t e = 0; e < rig->effector_count; e++) {
            if (rig->effector_joints[e] == joint)
                add_tip(rig, e, chain);
        }
    }
    set_up_joints(rig, chain);
    return OST_OK;
}

void ost_ik_reserve_pose(const ost_ik_chain *chain, bool oriented, ost_ik_pose *pose,
                         ost_memory *memory)
{
    *pose = (ost_ik_pose){
        .chain = chain,
        .declared = chain,
        .states = OST_KEEP(memory, ost_ik_state, chain->link_count),
        .scales = OST_KEEP(memory, ost_vec3, chain->link_count),
        .frames = OST_KEEP(memory, ost_ik_frame, chain->link_count),
        .points = OST_KEEP(memory, ost_vec3, chain->tip_count),
        .oriented = oriented,
    };
    if (!chain->yields)
        return;
    ost_ik_chain *copy = OST_KEEP(memory, ost_ik_chain, 1);
    ost_ik_link *links = OST_KEEP(memory, ost_ik_link, chain->link_count);
    if (memory->failed)
        return;
    *copy = *chain;
    copy->links = memcpy(links, chain->links, (size_t)chain->link_count * sizeof *links);
    pose->chain = copy;
}

static void update_link(ost_ik_pose *pose, int32_t l)
{
    static const ost_ik_frame MODEL = {.local_to_model = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                                       .orientation = {1, 0, 0, 0}};
    const ost_ik_link *link = &pose->chain->links[l];
    const ost_ik_frame *above = link->parent < 0 ? &MODEL : &pose->frames[link->parent];
    ost_ik_frame *frame = &pose->frames[l];
    ost_quat rotation = ost_ik_rotation(&link->joint, &pose->states[l]);
    ost_mat3 local_to_base = ost_mat3_compose(rotation, pose->scales[l]);

    frame->base_to_model = ost_mat3_multiply(&above->local_to_model, &link->rest);
    frame->local_to_model = ost_mat3_multiply(&frame->base_to_model, &local_to_base);
    frame->head = ost_add(above->head, ost_mat3_apply(&above->local_to_model, link->rest_offset));
    ost_vec3 slide = ost_ik_translation(&pose->states[l]);
    if (ost_dot(slide, slide) > 0)
        frame->head = ost_add(frame->head, ost_mat3_apply(&frame->base_to_model, slide));
    if (pose->oriented) {
        frame->base_orientation = ost_quat_multiply(above->orientation, link->rest_rotation);
        frame->orientation = ost_quat_multiply(frame->base_orientation, rotation);
    }
}

void ost_ik_update(ost_ik_pose *pose)
{
    const ost_ik_chain *chain = pose->chain;
    for (int32_t l = 0; l < chain->link_count; l++) {
        if (chain->links[l].moves)
            update_link(pose, l);
    }
    for (int32_t t = 0; t < chain->tip_count; t++) {
        const ost_ik_frame *frame = &pose->frames[chain->tips[t].link];
        pose->points[t] = ost_add(
            frame->head, ost_mat3_apply(&frame->local_to_model, chain->tips[t].effector.offset));
    }
}

bool ost_ik_load(ost_ik_pose *pose, const ost_poses *poses, int64_t index)
{
    const ost_ik_chain *chain = pose->chain;
    bool within_limits = true;
    pose->uniform_scale = chain->uniform_scale;
    for (int32_t l = 0; l < chain->link_count; l++) {
        ost_ik_link *link = &chain->links[l];
        int64_t at = index * chain->joint_count + link->source;
        ost_ik_state given =
            ost_ik_state_of(&link->joint, poses->rotations[at], poses->translations[at]);
        if (link->joint.yields) {
            link->joint = pose->declared->links[l].joint;
            ost_ik_admit(&link->joint, &given);
        }
        pose->states[l] = given;
        ost_ik_clamp(&link->joint, &pose->states[l]);
        for (int a = 0; a < OST_IK_AXES; a++)
            within_limits &= fabs(pose->states[l].u[a] - given.u[a]) <= LIMIT_TOLERANCE;
        pose->scales[l] = poses->scales[at];
        pose->uniform_scale &= is_uniform(pose->scales[l]);
        if (!link->moves)
            update_link(pose, l);
    }
    return within_limits;
}

void ost_ik_store(const ost_ik_pose *pose, const ost_poses *poses, int64_t index, int64_t like)
{
    const ost_ik_chain *chain = pose->chain;
    for (int32_t l = 0; l < chain->link_count; l++) {
        const ost_ik_link *link = &chain->links[l];
        int64_t at = index * chain->joint_count + link->source;
        if (link->joint.turns) {
            ost_quat rotation = ost_ik_rotation(&link->joint, &pose->states[l]);
            ost_quat reference = poses->rotations[like * chain->joint_count + link->source];
            poses->rotations[at] =
                ost_quat_scale(rotation, ost_quat_dot(rotation, reference) < 0 ? -1 : 1);
        }
        poses->translations[at] = ost_ik_translation(&pose->states[l]);
        poses->scales[at] = pose->scales[l];
    }
}

void ost_ik_turn_link(ost_ik_pose *pose, int32_t link, ost_quat turn_base)
{
    const ost_ik_joint *joint = &pose->chain->links[link].joint;
    ost_ik_state *state = &pose->states[link];
    ost_quat rotation = ost_quat_multiply(turn_base, ost_ik_rotation(joint, state));
    *state = ost_ik_state_of(joint, rotation, ost_ik_translation(state));
    ost_ik_clamp(joint, state);
}
