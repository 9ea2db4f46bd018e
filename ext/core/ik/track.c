/* IK over the frames of a motion. Each frame is warm-started from the last frame's solution, plus
 * the change between the two frames' start poses, so the chain never jumps to another solution. */
#include "ik/search.h"

/* In one frame a joint may rotate by BASE_TURN radians, plus TURN_GAIN for each chain length or
 * radian that the goals move. */
static const double BASE_TURN = 0.05, TURN_GAIN = 8;

static const double MAX_RELAXATION = 0.2, MAX_CENTRING = 0.5;

/* How far the goals moved since the frame before, in chain lengths and radians. */
static double goal_motion(const ost_ik_batch *batch, const ost_ik_chain *chain, int64_t frame)
{
    double motion = 0;
    for (int64_t at = frame * chain->tip_count; at < (frame + 1) * chain->tip_count; at++) {
        int64_t before = at - chain->tip_count;
        if (batch->positions)
            motion = ost_max(motion, ost_distance(batch->positions[at], batch->positions[before]) /
                                         chain->length);
        if (batch->orientations)
            motion = ost_max(
                motion, ost_quat_angle(batch->orientations[at], batch->orientations[before]) / 2);
    }
    return motion;
}

static double pole_motion(const ost_ik_batch *batch, const ost_ik_chain *chain, int64_t frame)
{
    return batch->poles ? ost_distance(batch->poles[frame], batch->poles[frame - 1]) / chain->length
                        : 0;
}

/* Sets the states to the last frame's solution, plus the change in the start pose. Returns the
 * largest angle of that change, in radians. */
static double warm_start(ost_ik_search *search)
{
    ost_ik_pose *pose = &search->descent.pose;
    double motion = 0;
    for (int32_t l = 0; l < pose->chain->link_count; l++) {
        const ost_ik_joint *joint = &pose->chain->links[l].joint;
        const ost_ik_state *now = &search->start[l], *then = &search->last_start[l];
        if (!joint->turns && !joint->slides)
            continue;
        pose->states[l] = search->last[l];
        for (int a = 3; a < OST_IK_AXES; a++)
            pose->states[l].u[a] += now->u[a] - then->u[a];
        ost_quat from = ost_ik_rotation(joint, then), to = ost_ik_rotation(joint, now);
        double angle = ost_quat_angle(from, to);
        if (angle > 1e-12)
            ost_ik_turn_link(pose, l, ost_quat_between(from, to));
        ost_ik_clamp(joint, &pose->states[l]);
        motion = ost_max(motion, angle);
    }
    return motion;
}

/* A redundant chain drifts into its limits over time, and never comes back. So each joint moves by
 * `fraction` towards its preferred angles, or else towards its start pose, which `centring` shifts
 * towards the middle of the joint's range. */
static void relax(ost_ik_search *search, double fraction, double centring)
{
    ost_ik_pose *pose = &search->descent.pose;
    for (int32_t l = 0; l < pose->chain->link_count; l++) {
        const ost_ik_joint *joint = &pose->chain->links[l].joint;
        if (!joint->turns)
            continue;
        ost_ik_state *state = &pose->states[l],
                     home = joint->prefers ? joint->preferred : search->start[l];
        ost_ik_state middle = home;
        ost_ik_scatter(joint, &middle, (double[3]){0, 0, 0}, 0);
        for (int a = 0; a < 3; a++)
            home.u[a] += (joint->prefers ? 0 : centring) * (middle.u[a] - home.u[a]);
        ost_quat to_home_base =
            ost_quat_between(ost_ik_rotation(joint, state), ost_ik_rotation(joint, &home));
        ost_ik_turn_link(
            pose, l, ost_quat_from_vector(ost_scale(ost_quat_to_vector(to_home_base), fraction)));
    }
}

/* Scales back the change since the last frame until no joint rotates by more than `max_angle`
 * radians. Returns whether any joint had to be held back. */
static bool limit_speed(ost_ik_search *search, double max_angle)
{
    ost_ik_pose *pose = &search->descent.pose;
    double farthest = max_angle;
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t l = 0; l < pose->chain->link_count; l++) {
            const ost_ik_joint *joint = &pose->chain->links[l].joint;
            if (!joint->turns)
                continue;
            ost_vec3 to_last_base =
                ost_quat_to_vector(ost_quat_between(ost_ik_rotation(joint, &pose->states[l]),
                                                    ost_ik_rotation(joint, &search->last[l])));
            if (pass == 0)
                farthest = ost_max(farthest, ost_length(to_last_base));
            else
                ost_ik_turn_link(
                    pose, l,
                    ost_quat_from_vector(ost_scale(to_last_base, 1 - max_angle / farthest)));
        }
        if (farthest == max_angle)
            return false;
    }
    ost_ik_measure(&search->descent);
    return true;
}

static void track_frame(ost_ik_search *search, int64_t frame)
{
    const ost_ik_batch *batch = search->batch;
    ost_ik_descent *descent = &search->descent;
    const ost_ik_chain *chain = descent->pose.chain;
    double last_cost = descent->cost;
    ost_ik_load_problem(search, frame);
    /* An animation that already meets its goals has no cost, and so gets no centring. */
    double centring = ost_min(sqrt(descent->cost), MAX_CENTRING);
    double motion = goal_motion(batch, chain, frame) + pole_motion(batch, chain, frame);
    double start_motion = warm_start(search);
    ost_ik_measure(descent);
    batch->singular[frame] = batch->singular[frame - 1];
    if (!batch->lagging[frame - 1] && motion == 0 && descent->cost == last_cost)
        return; /* Goals that stand still give exactly the last frame's pose. */

    if (batch->reached[frame - 1])
        relax(search, ost_min(motion + start_motion, MAX_RELAXATION), centring);
    ost_ik_measure(descent);
    ost_ik_converge(search);
    double max_angle = BASE_TURN + TURN_GAIN * motion;
    if (batch->poles)
        ost_ik_follow_pole(search, frame, max_angle / 2);
    batch->lagging[frame] |= limit_speed(search, max_angle + start_motion);
}

ost_status ost_ik_track(ost_ik_search *search, ost_progress *progress)
{
    const ost_poses *poses = &search->batch->poses;
    const ost_ik_pose *pose = &search->descent.pose;
    for (int64_t frame = 0; frame < poses->count; frame++) {
        OST_TRY(ost_progress_update(progress, (double)frame / poses->count));
        if (frame == 0) {
            ost_ik_solve_one(search, 0);
        } else {
            track_frame(search, frame);
            ost_ik_store(pose, poses, frame, frame - 1);
            ost_ik_report(search, frame);
        }
        ost_ik_copy_states(pose->chain, search->last, pose->states);
        ost_ik_copy_states(pose->chain, search->last_start, search->start);
    }
    return OST_OK;
}
