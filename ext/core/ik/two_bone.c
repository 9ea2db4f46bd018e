#include "ik/two_bone.h"

static const double STRAIGHT = 1e-5;      /* The knee's distance from the axis, over the length. */
static const double NEAR_THE_AXIS = 0.05; /* The sine of the pole's angle from it. */

/* In a motion the knee may swing by this, and by this times the turn of goal and pole, a frame. */
static const double LEAST_SWING = 0.025, SWING_GAIN = 2;

/* All geometry is done from the hip, in the frame before the upper bone. Nothing above can shear
 * it there. */
typedef struct {
    const ost_limb *limb;
    ost_ik_body body;
    int32_t upper, lower;     /* Links. */
    ost_vec3 knee, end;       /* Where they are. */
    ost_vec3 way, side, pole; /* Wanted, of length 1: to the goal, to the knee and to the pole. */
    bool singular, lagging;
} leg;

static ost_vec3 from_hip(const leg *state, ost_vec3 point)
{
    const ost_ik_frame *hip = &state->body.frames[state->upper];
    return ost_mat3_unapply(&hip->before, ost_sub(point, hip->head));
}

static double measure(leg *state)
{
    ost_ik_update(&state->body);
    state->knee = from_hip(state, state->body.frames[state->lower].head);
    state->end = from_hip(state, state->body.points[0]);
    return ost_length(state->knee) + ost_distance(state->knee, state->end);
}

static ost_vec3 any_direction(ost_vec3 wanted, ost_vec3 otherwise)
{
    return ost_normalize(ost_length(wanted) > 1e-12 * ost_length(otherwise) ? wanted : otherwise);
}

/* Which way the knee sticks out from the limb's axis; 0 if it does not. */
static ost_vec3 present_side(const leg *state, ost_vec3 axis)
{
    ost_vec3 side = ost_reject(state->knee, axis);
    return ost_length(side) > STRAIGHT * ost_length(state->knee) ? ost_normalize(side)
                                                                 : (ost_vec3){0, 0, 0};
}

/* Where the knee goes with no pole: along with the limb. A straight one bends about its own X. */
static ost_vec3 carried_side(const leg *state, ost_vec3 way)
{
    ost_vec3 axis = any_direction(state->end, state->knee), side = present_side(state, axis);
    if (ost_length(side) == 0) {
        const ost_mat3 *hip = &state->body.frames[state->upper].before;
        side = ost_cross(
            ost_normalize(ost_mat3_unapply(hip, state->body.frames[state->lower].after.x)), axis);
        side = ost_length(side) > 0.1 ? ost_normalize(side) : ost_perpendicular(axis);
    }
    return ost_quat_rotate(ost_quat_arc(axis, way), side);
}

/* Sets way, side and pole. */
static void choose_plane(leg *state, ost_vec3 goal, const ost_vec3 *pole, bool follows)
{
    ost_vec3 way =
        any_direction(goal, follows ? state->way : any_direction(state->end, state->knee));
    ost_vec3 last = follows ? ost_quat_rotate(ost_quat_arc(state->way, way), state->side)
                            : carried_side(state, way);
    ost_vec3 towards = pole ? ost_normalize(from_hip(state, *pole)) : (ost_vec3){0, 0, 0};
    double aside = ost_length(ost_reject(towards, way)), swing = 0;
    if (!pole)
        swing = ost_angle_about(way, last, carried_side(state, way));
    else if (aside > 1e-9)
        swing =
            remainder(ost_angle_about(way, last, towards) + state->limb->pole_angle, 2 * OST_PI);

    /* With no pole, the start's own knee is what moves. */
    towards = pole ? towards : carried_side(state, any_direction(state->end, state->knee));
    double most = INFINITY;
    if (follows)
        most = LEAST_SWING +
               SWING_GAIN * (ost_angle(state->way, way) + ost_angle(state->pole, towards));
    state->side =
        ost_quat_rotate(ost_quat_from_vector(ost_scale(way, ost_clamp(swing, -most, most))), last);
    state->side = ost_normalize(ost_reject(state->side, way));
    state->way = way;
    state->pole = towards;
    state->lagging = fabs(swing) > most;
    state->singular = pole && aside < NEAR_THE_AXIS;
}

/* Along the bone if that is one of its own axes, so that the limb gets no thicker. */
static void lengthen(leg *state, double factor)
{
    const ost_ik_frame *hip = &state->body.frames[state->upper];
    ost_vec3 along = ost_normalize(
        ost_mat3_unapply(&hip->after, ost_sub(state->body.frames[state->lower].head, hip->head)));
    ost_vec3 *scale = &state->body.scales[state->upper];
    bool aligned = ost_max(fabs(along.x), ost_max(fabs(along.y), fabs(along.z))) > 1 - 1e-8;
    scale->x *= !aligned || fabs(along.x) > 0.5 ? factor : 1;
    scale->y *= !aligned || fabs(along.y) > 0.5 ? factor : 1;
    scale->z *= !aligned || fabs(along.z) > 0.5 ? factor : 1;
}

/* The law of cosines. Both bones keep the hinge between them, so neither rolls against the other.
 */
static void bend(leg *state, double distance)
{
    double upper = ost_length(state->knee), lower = ost_distance(state->knee, state->end);
    distance = ost_clamp(distance, ost_max(fabs(upper - lower), 1e-12 * upper), upper + lower);
    double along = (upper * upper - lower * lower + distance * distance) / (2 * distance);
    ost_vec3 knee = ost_add_scaled(ost_scale(state->way, along), state->side,
                                   sqrt(ost_max(upper * upper - along * along, 0)));

    ost_vec3 axis = any_direction(state->end, state->knee), side = present_side(state, axis);
    if (ost_length(side) == 0)
        side = ost_quat_rotate(ost_quat_arc(state->way, axis), state->side);
    ost_vec3 hinge = ost_cross(state->side, state->way), from = ost_normalize(state->knee),
             to = ost_normalize(knee);
    ost_quat swing = ost_quat_arc(from, to);
    double roll = ost_angle_about(to, ost_quat_rotate(swing, ost_cross(side, axis)), hinge);
    ost_ik_turn_link(&state->body, state->upper,
                     ost_quat_multiply(ost_quat_from_vector(ost_scale(to, roll)), swing));
    measure(state);

    const ost_mat3 *hip = &state->body.frames[state->upper].before,
                   *own = &state->body.frames[state->lower].before;
    ost_vec3 now = ost_mat3_unapply(own, ost_mat3_apply(hip, ost_sub(state->end, state->knee)));
    ost_vec3 wanted = ost_mat3_unapply(
        own, ost_mat3_apply(hip, ost_sub(ost_scale(state->way, distance), state->knee)));
    ost_vec3 pin = ost_normalize(ost_mat3_unapply(own, ost_mat3_apply(hip, hinge)));
    ost_quat fold = ost_quat_from_vector(ost_scale(pin, ost_angle_about(pin, now, wanted)));
    ost_quat rest = ost_quat_arc(ost_normalize(ost_quat_rotate(fold, now)), ost_normalize(wanted));
    ost_ik_turn_link(&state->body, state->lower, ost_quat_multiply(rest, fold));
    measure(state);
}

static int32_t reach_for(leg *state, double distance, double length)
{
    const ost_limb *limb = state->limb;
    double zone = limb->softness * length, eased = ost_min(distance, length);
    if (zone > 0 && distance > length - zone)
        eased = length - zone * exp((length - zone - distance) / zone);
    double factor = eased > 0 ? ost_min(distance / eased, limb->stretch) : 1;
    if (factor > 1) {
        lengthen(state, factor);
        measure(state);
        eased *= factor;
    }
    /* Once is exact, unless uneven scale changes the lower bone's length as it turns. */
    int32_t rounds = 0;
    ost_vec3 before;
    do {
        before = state->end;
        bend(state, eased);
        rounds++;
    } while (rounds < 200 &&
             ost_distance(state->end, ost_scale(state->way, eased)) > 1e-9 * length &&
             ost_distance(state->end, before) > 1e-12 * length);
    return rounds;
}

ost_status ost_solve_two_bone(const ost_ik_rig *rig, const ost_limb *limb,
                              const ost_ik_batch *batch, ost_memory *memory, ost_error *error)
{
    ost_ik_chain chain;
    OST_TRY(ost_ik_begin(rig, batch, &chain, memory, error));
    leg state = {.limb = limb, .upper = -1, .lower = -1};
    for (int32_t l = 0; l < chain.link_count; l++) {
        state.upper = chain.links[l].source == limb->upper ? l : state.upper;
        state.lower = chain.links[l].source == limb->lower ? l : state.lower;
    }
    if (chain.tip_count != 1 || state.upper < 0 || state.lower <= state.upper || !batch->positions)
        return OST_REJECT(error, "a limb needs one effector below its two joints, and positions");
    ost_ik_reserve_body(&chain, false, &state.body, memory);
    if (memory->failed)
        return OST_NO_MEMORY;

    bool follows = false;
    for (int64_t p = 0; p < batch->poses.count; p++) {
        ost_ik_load(&state.body, &batch->poses, p);
        double length = measure(&state);
        ost_vec3 goal = from_hip(&state, batch->positions[p]);
        if (ost_length(state.knee) > 0 && isfinite(length)) { /* Else it is scaled to nothing. */
            choose_plane(&state, goal, batch->poles ? &batch->poles[p] : NULL, follows);
            batch->singular[p] = state.singular;
            batch->lagging[p] = state.lagging;
            batch->iterations[p] = reach_for(&state, ost_length(goal), length);
            ost_ik_store(&state.body, &batch->poses, p, follows ? p - 1 : p);
            follows = batch->is_motion;
        }
        batch->errors[p] = ost_distance(state.body.points[0], batch->positions[p]);
        batch->reached[p] = batch->errors[p] <= limb->tolerance * chain.length;
    }
    return OST_OK;
}
