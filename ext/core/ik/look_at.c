/* From the root to the tips, each joint takes its share of the remaining yaw and pitch, so the head
 * does not roll. Further rounds pass the rotation that a limit blocked to the joints
 * that have room. */
#include "ik/look_at.h"

enum { MAX_ROUNDS = 200 };

/* In one frame of a motion the yaw may change by this many radians, plus twice the change in the
 * goal's yaw. */
static const double BASE_YAW_STEP = 0.06;

typedef struct {
    const ost_gaze *gaze;
    ost_ik_pose pose;
    ost_vec3 *sights_local; /* By tip: the line of sight, in its joint's local space. */
    ost_vec3 *goals_model;
    /* By link: the largest sum of shares on a path from the link down to a tip. */
    double *shares_below;
    ost_vec3 up_model; /* The up axis of the body that carries the first moving joint. */
} look_at_work;

static ost_vec3 sight_dir_model(const look_at_work *work, int32_t tip)
{
    const ost_ik_frame *frame = &work->pose.frames[work->pose.chain->tips[tip].link];
    return ost_normalize(ost_mat3_apply(&frame->local_to_model, work->sights_local[tip]));
}

static ost_vec3 goal_dir_model(const look_at_work *work, int32_t tip)
{
    return ost_normalize(ost_sub(work->goals_model[tip], work->pose.points[tip]));
}

static void turn_towards(look_at_work *work, int32_t l, double share, ost_vec3 front_model)
{
    const ost_ik_link *link = &work->pose.chain->links[l];
    ost_vec3 sight_model = {0, 0, 0}, to_goal_model = {0, 0, 0}, up_model = work->up_model;
    for (int32_t t = link->first_tip; t < link->end_tip; t++) {
        sight_model = ost_add(sight_model, sight_dir_model(work, t));
        to_goal_model = ost_add(to_goal_model, goal_dir_model(work, t));
    }
    /* Both yaws are measured from the front, so the rotation between them never
     * passes through the back. */
    double yaw = ost_angle_about(up_model, front_model, to_goal_model) -
                 ost_angle_about(up_model, front_model, sight_model);
    double pitch = ost_length(to_goal_model) > 0
                       ? ost_angle(up_model, to_goal_model) - ost_angle(up_model, sight_model)
                       : 0;
    ost_vec3 pitch_axis_model = ost_cross(up_model, sight_model);
    pitch_axis_model = ost_normalize(
        ost_length(pitch_axis_model) > 1e-9 ? pitch_axis_model : ost_cross(up_model, front_model));
    ost_vec3 turn_model = ost_quat_to_vector(
        ost_quat_multiply(ost_quat_from_vector(ost_scale(up_model, share * yaw)),
                          ost_quat_from_vector(ost_scale(pitch_axis_model, share * pitch))));
    const ost_mat3 *base_to_model = &work->pose.frames[l].base_to_model;
    double angle = copysign(ost_length(turn_model), ost_mat3_inverse_volume(base_to_model));
    ost_vec3 turn_base =
        ost_scale(ost_normalize(ost_mat3_unapply(base_to_model, turn_model)), angle);
    ost_ik_turn_link(&work->pose, l, ost_quat_from_vector(turn_base));
    ost_ik_update(&work->pose);
}

static double largest_angle_error(const look_at_work *work)
{
    double worst = 0;
    for (int32_t t = 0; t < work->pose.chain->tip_count; t++)
        worst = ost_max(worst, ost_angle(sight_dir_model(work, t), goal_dir_model(work, t)));
    return worst;
}

static int32_t look(look_at_work *work, ost_vec3 front_model)
{
    const ost_ik_chain *chain = work->pose.chain;
    double miss = largest_angle_error(work), before = INFINITY;
    int32_t round = 0;
    for (; round < MAX_ROUNDS && miss > work->gaze->angle_tolerance && fabs(before - miss) > 1e-9;
         round++) {
        for (int32_t l = 0; l < chain->link_count; l++) {
            double share = work->gaze->shares[chain->links[l].source];
            if (share > 0)
                turn_towards(work, l, share / work->shares_below[l], front_model);
        }
        before = miss;
        miss = largest_angle_error(work);
    }
    return round;
}

static void set_up(const ost_ik_rig *rig, look_at_work *work)
{
    const ost_ik_chain *chain = work->pose.chain;
    for (int32_t t = 0; t < chain->tip_count; t++) {
        ost_mat4 rest = ost_rest_matrix(&rig->skeleton, chain->links[chain->tips[t].link].source);
        ost_mat3 frame = ost_mat3_of(&rest);
        work->sights_local[t] = ost_mat3_unapply(&frame, work->gaze->forward);
    }
    for (int32_t l = chain->link_count - 1; l >= 0; l--) {
        int32_t parent = chain->links[l].parent;
        work->shares_below[l] += work->gaze->shares[chain->links[l].source];
        if (parent >= 0)
            work->shares_below[parent] = ost_max(work->shares_below[parent], work->shares_below[l]);
    }
}

/* Takes a model-space direction of the rest pose to the current pose, as the base frame of the
 * first moving link carries it. */
static ost_vec3 posed_direction(const ost_ik_rig *rig, const look_at_work *work, ost_vec3 direction)
{
    const ost_ik_chain *chain = work->pose.chain;
    int32_t first = 0;
    while (first + 1 < chain->link_count && !chain->links[first].moves)
        first++;
    ost_mat4 rest = ost_rest_matrix(&rig->skeleton, chain->links[first].source);
    ost_mat3 frame = ost_mat3_of(&rest);
    return ost_normalize(ost_mat3_apply(&work->pose.frames[first].base_to_model,
                                        ost_mat3_unapply(&frame, direction)));
}

ost_status ost_look_at(const ost_ik_rig *rig, const ost_gaze *gaze, const ost_ik_batch *batch,
                       ost_memory *memory, ost_error *error)
{
    ost_ik_chain chain;
    OST_TRY(ost_ik_begin(rig, batch, &chain, memory, error));
    if (!batch->positions)
        return OST_REJECT(error, "a gaze needs positions");
    look_at_work work = {.gaze = gaze};
    work.sights_local = OST_TEMP(memory, ost_vec3, chain.tip_count);
    work.goals_model = OST_TEMP(memory, ost_vec3, chain.tip_count);
    work.shares_below = OST_TEMP(memory, double, chain.link_count);
    ost_ik_reserve_pose(&chain, false, &work.pose, memory);
    if (memory->failed)
        return OST_NO_MEMORY;
    set_up(rig, &work);

    /* The yaws of the gaze and of the last frame's goal, from the front. */
    double gaze_yaw = 0, last_goal_yaw = 0;
    for (int64_t p = 0; p < batch->poses.count; p++) {
        const ost_vec3 *goals = batch->positions + p * chain.tip_count;
        ost_ik_load(&work.pose, &batch->poses, p);
        ost_ik_update(&work.pose);
        work.up_model = posed_direction(rig, &work, gaze->up);
        ost_vec3 front_model = posed_direction(rig, &work, gaze->forward),
                 eye = work.pose.points[0];
        double yaw = ost_angle_about(work.up_model, front_model, ost_sub(goals[0], eye));
        double max_step = BASE_YAW_STEP + 2 * fabs(remainder(yaw - last_goal_yaw, 2 * OST_PI));
        bool has_last_frame = batch->is_motion && p > 0;
        gaze_yaw = has_last_frame ? ost_clamp(yaw, gaze_yaw - max_step, gaze_yaw + max_step) : yaw;
        last_goal_yaw = yaw;
        ost_quat lag = ost_quat_from_vector(ost_scale(work.up_model, gaze_yaw - yaw));
        for (int32_t t = 0; t < chain.tip_count; t++)
            work.goals_model[t] =
                ost_add(eye, ost_quat_rotate(lag, ost_sub(goals[chain.tips[t].source], eye)));
        batch->lagging[p] = gaze_yaw != yaw;
        batch->iterations[p] = look(&work, front_model);
        ost_ik_store(&work.pose, &batch->poses, p, has_last_frame ? p - 1 : p);

        for (int32_t t = 0; t < chain.tip_count; t++) {
            int64_t at = p * chain.tip_count + chain.tips[t].source;
            work.goals_model[t] = batch->positions[at];
            batch->angle_errors[at] =
                ost_angle(sight_dir_model(&work, t), goal_dir_model(&work, t));
            batch->errors[at] = 2 * sin(batch->angle_errors[at] / 2) *
                                ost_distance(work.goals_model[t], work.pose.points[t]);
        }
        batch->reached[p] = largest_angle_error(&work) <= gaze->angle_tolerance;
    }
    return OST_OK;
}
