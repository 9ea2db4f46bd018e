#include "ik/two_bone.h"

/* A limb is straight if the sine of the angle between its upper bone and its axis is under this. */
static const double STRAIGHT_SINE = 1e-5;
/* A pole is singular if the sine of its angle from the line between hip and goal is under this. */
static const double SINGULAR_SINE = 0.05;

/* In one frame of a motion the knee may swivel by BASE_SWIVEL radians, plus SWIVEL_GAIN times the
 * angles by which the goal and the pole move about the hip. */
static const double BASE_SWIVEL = 0.025, SWIVEL_GAIN = 2;

/* The suffix `hip` means hip space: the upper link's base space, with its origin at the hip. No
 * scale of a joint above can shear the limb in that space. The suffix `lower` means the lower
 * link's base space. */
typedef struct {
    const ost_limb *limb;
    ost_ik_pose pose;
    int32_t upper, lower;       /* The links of the two bones. */
    ost_vec3 knee_hip, end_hip; /* The current positions of the knee and the effector. */
    /* Unit directions of the solution: to the goal, from the limb's axis to the knee,
     * and to the pole. */
    ost_vec3 goal_dir_hip, bend_dir_hip, pole_dir_hip;
    bool singular, lagging;
} two_bone_work;

static ost_vec3 to_hip_space(const two_bone_work *work, ost_vec3 point_model)
{
    const ost_ik_frame *hip = &work->pose.frames[work->upper];
    return ost_mat3_unapply(&hip->base_to_model, ost_sub(point_model, hip->head));
}

/* Updates the pose, the knee and the end. Returns the limb's length in hip space. */
static double measure(two_bone_work *work)
{
    ost_ik_update(&work->pose);
    work->knee_hip = to_hip_space(work, work->pose.frames[work->lower].head);
    work->end_hip = to_hip_space(work, work->pose.points[0]);
    return ost_length(work->knee_hip) + ost_distance(work->knee_hip, work->end_hip);
}

static ost_vec3 direction_or(ost_vec3 wanted, ost_vec3 otherwise)
{
    return ost_normalize(ost_length(wanted) > 1e-12 * ost_length(otherwise) ? wanted : otherwise);
}

/* The unit direction in which the knee sticks out from the limb's axis,
 * or zero if the limb is straight. */
static ost_vec3 current_bend_dir(const two_bone_work *work, ost_vec3 axis_hip)
{
    ost_vec3 bend_dir_hip = ost_reject(work->knee_hip, axis_hip);
    return ost_length(bend_dir_hip) > STRAIGHT_SINE * ost_length(work->knee_hip)
               ? ost_normalize(bend_dir_hip)
               : (ost_vec3){0, 0, 0};
}

/* The bend direction for a limb with no pole: the current bend, carried by the shortest arc from
 * the limb's axis to `goal_dir_hip`. A straight limb bends about the lower bone's local X. */
static ost_vec3 carried_bend_dir(const two_bone_work *work, ost_vec3 goal_dir_hip)
{
    ost_vec3 axis_hip = direction_or(work->end_hip, work->knee_hip),
             bend_dir_hip = current_bend_dir(work, axis_hip);
    if (ost_length(bend_dir_hip) == 0) {
        const ost_mat3 *hip_to_model = &work->pose.frames[work->upper].base_to_model;
        bend_dir_hip =
            ost_cross(ost_normalize(ost_mat3_unapply(
                          hip_to_model, work->pose.frames[work->lower].local_to_model.x)),
                      axis_hip);
        bend_dir_hip = ost_length(bend_dir_hip) > 0.1 ? ost_normalize(bend_dir_hip)
                                                      : ost_perpendicular(axis_hip);
    }
    return ost_quat_rotate(ost_quat_arc(axis_hip, goal_dir_hip), bend_dir_hip);
}

/* Chooses the plane of the bend: sets `goal_dir_hip`, `bend_dir_hip` and `pole_dir_hip`. */
static void choose_plane(two_bone_work *work, ost_vec3 goal_hip, const ost_vec3 *pole_model,
                         bool has_last_frame)
{
    ost_vec3 goal_dir_hip =
        direction_or(goal_hip, has_last_frame ? work->goal_dir_hip
                                              : direction_or(work->end_hip, work->knee_hip));
    ost_vec3 last_bend_dir_hip =
        has_last_frame
            ? ost_quat_rotate(ost_quat_arc(work->goal_dir_hip, goal_dir_hip), work->bend_dir_hip)
            : carried_bend_dir(work, goal_dir_hip);
    ost_vec3 pole_dir_hip =
        pole_model ? ost_normalize(to_hip_space(work, *pole_model)) : (ost_vec3){0, 0, 0};
    double pole_sine = ost_length(ost_reject(pole_dir_hip, goal_dir_hip)), swivel = 0;
    if (!pole_model)
        swivel =
            ost_angle_about(goal_dir_hip, last_bend_dir_hip, carried_bend_dir(work, goal_dir_hip));
    else if (pole_sine > 1e-9)
        swivel = remainder(ost_angle_about(goal_dir_hip, last_bend_dir_hip, pole_dir_hip) +
                               work->limb->pole_angle,
                           2 * OST_PI);

    /* With no pole, the start pose's bend direction stands in for the pole in the speed limit. */
    pole_dir_hip = pole_model ? pole_dir_hip
                              : carried_bend_dir(work, direction_or(work->end_hip, work->knee_hip));
    double max_swivel = INFINITY;
    if (has_last_frame)
        max_swivel = BASE_SWIVEL + SWIVEL_GAIN * (ost_angle(work->goal_dir_hip, goal_dir_hip) +
                                                  ost_angle(work->pole_dir_hip, pole_dir_hip));
    work->bend_dir_hip = ost_quat_rotate(
        ost_quat_from_vector(ost_scale(goal_dir_hip, ost_clamp(swivel, -max_swivel, max_swivel))),
        last_bend_dir_hip);
    work->bend_dir_hip = ost_normalize(ost_reject(work->bend_dir_hip, goal_dir_hip));
    work->goal_dir_hip = goal_dir_hip;
    work->pole_dir_hip = pole_dir_hip;
    work->lagging = fabs(swivel) > max_swivel;
    work->singular = pole_model && pole_sine < SINGULAR_SINE;
}

/* Scales the upper bone by `factor`. If the bone lies on one of its local axes, only that axis is
 * scaled, so that the limb gets no thicker. */
static void lengthen(two_bone_work *work, double factor)
{
    const ost_ik_frame *hip = &work->pose.frames[work->upper];
    ost_vec3 bone_dir_local = ost_normalize(ost_mat3_unapply(
        &hip->local_to_model, ost_sub(work->pose.frames[work->lower].head, hip->head)));
    ost_vec3 *scale = &work->pose.scales[work->upper];
    bool aligned = ost_max(fabs(bone_dir_local.x),
                           ost_max(fabs(bone_dir_local.y), fabs(bone_dir_local.z))) > 1 - 1e-8;
    scale->x *= !aligned || fabs(bone_dir_local.x) > 0.5 ? factor : 1;
    scale->y *= !aligned || fabs(bone_dir_local.y) > 0.5 ? factor : 1;
    scale->z *= !aligned || fabs(bone_dir_local.z) > 0.5 ? factor : 1;
}

/* Puts the end at `distance` along `goal_dir_hip`, with the knee placed by the law of cosines. Both
 * bones keep the hinge axis between them, so neither rolls against the other. */
static void bend(two_bone_work *work, double distance)
{
    double upper = ost_length(work->knee_hip), lower = ost_distance(work->knee_hip, work->end_hip);
    distance = ost_clamp(distance, ost_max(fabs(upper - lower), 1e-12 * upper), upper + lower);
    double along = (upper * upper - lower * lower + distance * distance) / (2 * distance);
    ost_vec3 new_knee_hip = ost_add_scaled(ost_scale(work->goal_dir_hip, along), work->bend_dir_hip,
                                           sqrt(ost_max(upper * upper - along * along, 0)));

    ost_vec3 axis_hip = direction_or(work->end_hip, work->knee_hip),
             bend_dir_hip = current_bend_dir(work, axis_hip);
    if (ost_length(bend_dir_hip) == 0)
        bend_dir_hip =
            ost_quat_rotate(ost_quat_arc(work->goal_dir_hip, axis_hip), work->bend_dir_hip);
    ost_vec3 hinge_hip = ost_cross(work->bend_dir_hip, work->goal_dir_hip),
             old_dir_hip = ost_normalize(work->knee_hip), new_dir_hip = ost_normalize(new_knee_hip);
    ost_quat swing = ost_quat_arc(old_dir_hip, new_dir_hip);
    double roll = ost_angle_about(
        new_dir_hip, ost_quat_rotate(swing, ost_cross(bend_dir_hip, axis_hip)), hinge_hip);
    ost_ik_turn_link(&work->pose, work->upper,
                     ost_quat_multiply(ost_quat_from_vector(ost_scale(new_dir_hip, roll)), swing));
    measure(work);

    const ost_mat3 *hip_to_model = &work->pose.frames[work->upper].base_to_model,
                   *lower_to_model = &work->pose.frames[work->lower].base_to_model;
    ost_vec3 bone_lower = ost_mat3_unapply(
        lower_to_model, ost_mat3_apply(hip_to_model, ost_sub(work->end_hip, work->knee_hip)));
    ost_vec3 target_lower = ost_mat3_unapply(
        lower_to_model,
        ost_mat3_apply(hip_to_model,
                       ost_sub(ost_scale(work->goal_dir_hip, distance), work->knee_hip)));
    ost_vec3 hinge_lower =
        ost_normalize(ost_mat3_unapply(lower_to_model, ost_mat3_apply(hip_to_model, hinge_hip)));
    ost_quat fold = ost_quat_from_vector(
        ost_scale(hinge_lower, ost_angle_about(hinge_lower, bone_lower, target_lower)));
    ost_quat correction =
        ost_quat_arc(ost_normalize(ost_quat_rotate(fold, bone_lower)), ost_normalize(target_lower));
    ost_ik_turn_link(&work->pose, work->lower, ost_quat_multiply(correction, fold));
    measure(work);
}

/* Soft IK (Andy Nicholas's exponential falloff): in the last `zone` of the limb's length, the reach
 * nears the full length asymptotically. Stretch then makes up the shortfall.
 * Returns the count of rounds. */
static int32_t reach_for(two_bone_work *work, double distance, double length)
{
    const ost_limb *limb = work->limb;
    double zone = limb->softness * length, eased = ost_min(distance, length);
    if (zone > 0 && distance > length - zone)
        eased = length - zone * exp((length - zone - distance) / zone);
    double factor = eased > 0 ? ost_min(distance / eased, limb->stretch) : 1;
    if (factor > 1) {
        lengthen(work, factor);
        measure(work);
        eased *= factor;
    }
    /* One round is exact, unless a non-uniform scale changes the lower bone's length
     * as the bone rotates. */
    int32_t rounds = 0;
    ost_vec3 last_end_hip;
    do {
        last_end_hip = work->end_hip;
        bend(work, eased);
        rounds++;
    } while (rounds < 200 &&
             ost_distance(work->end_hip, ost_scale(work->goal_dir_hip, eased)) > 1e-9 * length &&
             ost_distance(work->end_hip, last_end_hip) > 1e-12 * length);
    return rounds;
}

ost_status ost_solve_two_bone(const ost_ik_rig *rig, const ost_limb *limb,
                              const ost_ik_batch *batch, ost_memory *memory, ost_error *error)
{
    ost_ik_chain chain;
    OST_TRY(ost_ik_begin(rig, batch, &chain, memory, error));
    two_bone_work work = {.limb = limb, .upper = -1, .lower = -1};
    for (int32_t l = 0; l < chain.link_count; l++) {
        work.upper = chain.links[l].source == limb->upper ? l : work.upper;
        work.lower = chain.links[l].source == limb->lower ? l : work.lower;
    }
    if (chain.tip_count != 1 || work.upper < 0 || work.lower <= work.upper || !batch->positions)
        return OST_REJECT(error, "a limb needs one effector below its two joints, and positions");
    ost_ik_reserve_pose(&chain, false, &work.pose, memory);
    if (memory->failed)
        return OST_NO_MEMORY;

    bool has_last_frame = false;
    for (int64_t p = 0; p < batch->poses.count; p++) {
        ost_ik_load(&work.pose, &batch->poses, p);
        double length = measure(&work);
        ost_vec3 goal_hip = to_hip_space(&work, batch->positions[p]);
        /* A limb that is scaled to nothing keeps its start pose. */
        if (ost_length(work.knee_hip) > 0 && isfinite(length)) {
            choose_plane(&work, goal_hip, batch->poles ? &batch->poles[p] : NULL, has_last_frame);
            batch->singular[p] = work.singular;
            batch->lagging[p] = work.lagging;
            batch->iterations[p] = reach_for(&work, ost_length(goal_hip), length);
            ost_ik_store(&work.pose, &batch->poses, p, has_last_frame ? p - 1 : p);
            has_last_frame = batch->is_motion;
        }
        batch->errors[p] = ost_distance(work.pose.points[0], batch->positions[p]);
        batch->reached[p] = batch->errors[p] <= limb->tolerance * chain.length;
    }
    return OST_OK;
}
