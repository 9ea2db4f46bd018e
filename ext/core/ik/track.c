/* Following a motion. Each frame starts from the one before, so it never jumps to another
 * solution, and takes on whatever the start poses did in between. */
#include "ik/search.h"

/* A joint may turn by this in a frame, and by this much more for each chain length or radian that
 * the goals move. */
static const double LEAST_TURN = 0.05, TURN_GAIN = 8;

static const double MOST_RELAXING = 0.2, MOST_CENTRING = 0.5;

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

/* The last solution, moved as the start has moved. Returns how far that is, in radians. */
static double carry_over(ost_ik_search *search)
{
    ost_ik_body *body = &search->descent.body;
    double motion = 0;
    for (int32_t l = 0; l < body->chain->link_count; l++) {
        const ost_ik_joint *joint = &body->chain->links[l].joint;
        const ost_ik_state *now = &search->start[l], *then = &search->last_start[l];
        if (!joint->turns && !joint->slides)
            continue;
        body->states[l] = search->last[l];
        for (int a = 3; a < OST_IK_AXES; a++)
            body->states[l].u[a] += now->u[a] - then->u[a];
        ost_quat from = ost_ik_rotation(joint, then), to = ost_ik_rotation(joint, now);
        double angle = ost_quat_angle(from, to);
        if (angle > 1e-12)
            ost_ik_turn_link(body, l, ost_quat_between(from, to));
        ost_ik_clamp(joint, &body->states[l]);
        motion = ost_max(motion, angle);
    }
    return motion;
}

/* Left alone, a chain with freedom to spare wanders into its limits and never comes back. So each
 * joint eases towards its preferred angles or its start, and a little towards the middle of its
 * range. */
static void relax(ost_ik_search *search, double share, double centring)
{
    ost_ik_body *body = &search->descent.body;
    for (int32_t l = 0; l < body->chain->link_count; l++) {
        const ost_ik_joint *joint = &body->chain->links[l].joint;
        if (!joint->turns)
            continue;
        ost_ik_state *state = &body->states[l],
                     home = joint->prefers ? joint->preferred : search->start[l];
        ost_ik_state middle = home;
        ost_ik_scatter(joint, &middle, (double[3]){0, 0, 0}, 0);
        for (int a = 0; a < 3; a++)
            home.u[a] += (joint->prefers ? 0 : centring) * (middle.u[a] - home.u[a]);
        ost_quat way =
            ost_quat_between(ost_ik_rotation(joint, state), ost_ik_rotation(joint, &home));
        ost_ik_turn_link(body, l, ost_quat_from_vector(ost_scale(ost_quat_to_vector(way), share)));
    }
}

/* Holds every joint to within `most` radians of the last frame. Returns whether any was farther. */
static bool hold_back(ost_ik_search *search, double most)
{
    ost_ik_body *body = &search->descent.body;
    double farthest = most;
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t l = 0; l < body->chain->link_count; l++) {
            const ost_ik_joint *joint = &body->chain->links[l].joint;
            if (!joint->turns)
                continue;
            ost_vec3 back =
                ost_quat_to_vector(ost_quat_between(ost_ik_rotation(joint, &body->states[l]),
                                                    ost_ik_rotation(joint, &search->last[l])));
            if (pass == 0)
                farthest = ost_max(farthest, ost_length(back));
            else
                ost_ik_turn_link(body, l,
                                 ost_quat_from_vector(ost_scale(back, 1 - most / farthest)));
        }
        if (farthest == most)
            return false;
    }
    ost_ik_measure(&search->descent);
    return true;
}

static void follow(ost_ik_search *search, int64_t frame)
{
    const ost_ik_batch *batch = search->batch;
    ost_ik_descent *descent = &search->descent;
    const ost_ik_chain *chain = descent->body.chain;
    double last_cost = descent->cost;
    ost_ik_pose_problem(search, frame);
    /* Not at all for an animation that meets its goals as it is. */
    double centring = ost_min(sqrt(descent->cost), MOST_CENTRING);
    double motion = goal_motion(batch, chain, frame) + pole_motion(batch, chain, frame);
    double carried = carry_over(search);
    ost_ik_measure(descent);
    batch->singular[frame] = batch->singular[frame - 1];
    if (!batch->lagging[frame - 1] && motion == 0 && descent->cost == last_cost)
        return; /* A held goal gives the very same frame. */

    if (batch->reached[frame - 1])
        relax(search, ost_min(motion + carried, MOST_RELAXING), centring);
    ost_ik_measure(descent);
    ost_ik_settle(search);
    double most = LEAST_TURN + TURN_GAIN * motion;
    if (batch->poles)
        ost_ik_follow_pole(search, frame, most / 2);
    batch->lagging[frame] |= hold_back(search, most + carried);
}

ost_status ost_ik_track(ost_ik_search *search, ost_progress *progress)
{
    const ost_poses *poses = &search->batch->poses;
    const ost_ik_body *body = &search->descent.body;
    for (int64_t frame = 0; frame < poses->count; frame++) {
        OST_TRY(ost_progress_update(progress, (double)frame / poses->count));
        if (frame == 0) {
            ost_ik_solve_one(search, 0);
        } else {
            follow(search, frame);
            ost_ik_store(body, poses, frame, frame - 1);
            ost_ik_report(search, frame);
        }
        ost_ik_copy_states(body->chain, search->last, body->states);
        ost_ik_copy_states(body->chain, search->last_start, search->start);
    }
    return OST_OK;
}
