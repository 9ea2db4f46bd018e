/* From the root up, each joint takes its share of the yaw and pitch that are still to be made, so
 * the head does not roll. Further rounds hand what a limit refused to the joints that have room. */
#include "ik/look_at.h"

enum { MOST_ROUNDS = 200 };

/* In a motion the yaw may change by this, and by twice the goal's own turn, a frame. */
static const double LEAST_SWING = 0.06;

typedef struct {
    const ost_gaze *gaze;
    ost_ik_body body;
    ost_vec3 *sights; /* By tip: the line of sight in its joint's own frame. */
    ost_vec3 *goals;  /* By tip. */
    double *below;    /* By link: the shares from it down to a tip. */
    ost_vec3 up;      /* Of the body that carries the first joint. */
} looker;

static ost_vec3 sight_of(const looker *state, int32_t tip)
{
    const ost_ik_frame *frame = &state->body.frames[state->body.chain->tips[tip].link];
    return ost_normalize(ost_mat3_apply(&frame->after, state->sights[tip]));
}

static ost_vec3 way_of(const looker *state, int32_t tip)
{
    return ost_normalize(ost_sub(state->goals[tip], state->body.points[tip]));
}

static void turn_towards(looker *state, int32_t l, double share, ost_vec3 front)
{
    const ost_ik_link *link = &state->body.chain->links[l];
    ost_vec3 sight = {0, 0, 0}, way = {0, 0, 0}, up = state->up;
    for (int32_t t = link->first_tip; t < link->end_tip; t++) {
        sight = ost_add(sight, sight_of(state, t));
        way = ost_add(way, way_of(state, t));
    }
    /* Both are taken from the front, so the way round never leads through the back. */
    double yaw = ost_angle_about(up, front, way) - ost_angle_about(up, front, sight);
    double pitch = ost_length(way) > 0 ? ost_angle(up, way) - ost_angle(up, sight) : 0;
    ost_vec3 across = ost_cross(up, sight);
    across = ost_normalize(ost_length(across) > 1e-9 ? across : ost_cross(up, front));
    ost_vec3 turn = ost_quat_to_vector(
        ost_quat_multiply(ost_quat_from_vector(ost_scale(up, share * yaw)),
                          ost_quat_from_vector(ost_scale(across, share * pitch))));
    const ost_mat3 *before = &state->body.frames[l].before;
    double angle = copysign(ost_length(turn), ost_mat3_inverse_volume(before));
    turn = ost_scale(ost_normalize(ost_mat3_unapply(before, turn)), angle);
    ost_ik_turn_link(&state->body, l, ost_quat_from_vector(turn));
    ost_ik_update(&state->body);
}

static double worst_miss(const looker *state)
{
    double worst = 0;
    for (int32_t t = 0; t < state->body.chain->tip_count; t++)
        worst = ost_max(worst, ost_angle(sight_of(state, t), way_of(state, t)));
    return worst;
}

static int32_t look(looker *state, ost_vec3 front)
{
    const ost_ik_chain *chain = state->body.chain;
    double miss = worst_miss(state), before = INFINITY;
    int32_t round = 0;
    for (; round < MOST_ROUNDS && miss > state->gaze->angle_tolerance && fabs(before - miss) > 1e-9;
         round++) {
        for (int32_t l = 0; l < chain->link_count; l++) {
            double share = state->gaze->shares[chain->links[l].source];
            if (share > 0)
                turn_towards(state, l, share / state->below[l], front);
        }
        before = miss;
        miss = worst_miss(state);
    }
    return round;
}

static void set_up(const ost_ik_rig *rig, looker *state)
{
    const ost_ik_chain *chain = state->body.chain;
    for (int32_t t = 0; t < chain->tip_count; t++) {
        ost_mat4 rest = ost_rest_matrix(&rig->skeleton, chain->links[chain->tips[t].link].source);
        ost_mat3 frame = ost_mat3_of(&rest);
        state->sights[t] = ost_mat3_unapply(&frame, state->gaze->forward);
    }
    for (int32_t l = chain->link_count - 1; l >= 0; l--) {
        int32_t parent = chain->links[l].parent;
        state->below[l] += state->gaze->shares[chain->links[l].source];
        if (parent >= 0)
            state->below[parent] = ost_max(state->below[parent], state->below[l]);
    }
}

/* Where a direction of the rest pose points, on the body that carries the first joint that turns.
 */
static ost_vec3 on_the_body(const ost_ik_rig *rig, const looker *state, ost_vec3 direction)
{
    const ost_ik_chain *chain = state->body.chain;
    int32_t first = 0;
    while (first + 1 < chain->link_count && !chain->links[first].moves)
        first++;
    ost_mat4 rest = ost_rest_matrix(&rig->skeleton, chain->links[first].source);
    ost_mat3 frame = ost_mat3_of(&rest);
    return ost_normalize(
        ost_mat3_apply(&state->body.frames[first].before, ost_mat3_unapply(&frame, direction)));
}

ost_status ost_look_at(const ost_ik_rig *rig, const ost_gaze *gaze, const ost_ik_batch *batch,
                       ost_memory *memory, ost_error *error)
{
    ost_ik_chain chain;
    OST_TRY(ost_ik_begin(rig, batch, &chain, memory, error));
    if (!batch->positions)
        return OST_REJECT(error, "a gaze needs positions");
    looker state = {.gaze = gaze};
    state.sights = OST_TEMP(memory, ost_vec3, chain.tip_count);
    state.goals = OST_TEMP(memory, ost_vec3, chain.tip_count);
    state.below = OST_TEMP(memory, double, chain.link_count);
    ost_ik_reserve_body(&chain, false, &state.body, memory);
    if (memory->failed)
        return OST_NO_MEMORY;
    set_up(rig, &state);

    double shown = 0, last = 0; /* Yaws from the front: looked at, and wanted. */
    for (int64_t p = 0; p < batch->poses.count; p++) {
        const ost_vec3 *goals = batch->positions + p * chain.tip_count;
        ost_ik_load(&state.body, &batch->poses, p);
        ost_ik_update(&state.body);
        state.up = on_the_body(rig, &state, gaze->up);
        ost_vec3 front = on_the_body(rig, &state, gaze->forward), eye = state.body.points[0];
        double yaw = ost_angle_about(state.up, front, ost_sub(goals[0], eye));
        double most = LEAST_SWING + 2 * fabs(remainder(yaw - last, 2 * OST_PI));
        bool follows = batch->is_motion && p > 0;
        shown = follows ? ost_clamp(yaw, shown - most, shown + most) : yaw;
        last = yaw;
        ost_quat lag = ost_quat_from_vector(ost_scale(state.up, shown - yaw));
        for (int32_t t = 0; t < chain.tip_count; t++)
            state.goals[t] =
                ost_add(eye, ost_quat_rotate(lag, ost_sub(goals[chain.tips[t].source], eye)));
        batch->lagging[p] = shown != yaw;
        batch->iterations[p] = look(&state, front);
        ost_ik_store(&state.body, &batch->poses, p, follows ? p - 1 : p);

        for (int32_t t = 0; t < chain.tip_count; t++) {
            int64_t at = p * chain.tip_count + chain.tips[t].source;
            state.goals[t] = batch->positions[at];
            batch->angle_errors[at] = ost_angle(sight_of(&state, t), way_of(&state, t));
            batch->errors[at] = 2 * sin(batch->angle_errors[at] / 2) *
                                ost_distance(state.goals[t], state.body.points[t]);
        }
        batch->reached[p] = worst_miss(&state) <= gaze->angle_tolerance;
    }
    return OST_OK;
}
