#include "ik/descent.h"

#include <string.h>

void ost_ik_reserve_descent(const ost_ik_chain *chain, bool oriented, ost_ik_descent *descent,
                            ost_memory *memory)
{
    int64_t rows = (oriented ? 6 : 3) * (int64_t)chain->tip_count;
    int64_t columns = OST_IK_AXES * (int64_t)chain->link_count;
    *descent = (ost_ik_descent){
        .goals = OST_KEEP(memory, ost_ik_goal, chain->tip_count + 1),
        .residual = OST_KEEP(memory, double, rows),
        .previous = OST_KEEP(memory, ost_ik_state, chain->link_count),
        .columns = OST_KEEP(memory, ost_ik_column, columns),
        .jacobian = OST_KEEP(memory, double, (columns * rows)),
        .normal = OST_KEEP(memory, double, (rows * rows)),
        .factor = OST_KEEP(memory, double, (rows * rows)),
        .right_side = OST_KEEP(memory, double, rows),
        .multipliers = OST_KEEP(memory, double, rows),
        .ccd_points = OST_KEEP(memory, ost_vec3, 2 * chain->tip_count),
        .ccd_orientations = OST_KEEP(memory, ost_quat, 3 * chain->tip_count),
        .past_steps =
            OST_KEEP(memory, ost_ik_state, OST_IK_PAST_STEPS * (int64_t)chain->link_count),
        .past_changes = OST_KEEP(memory, double, (OST_IK_PAST_STEPS * rows)),
    };
    ost_ik_reserve_pose(chain, oriented, &descent->pose, memory);
}

void ost_ik_copy_states(const ost_ik_chain *chain, ost_ik_state *to, const ost_ik_state *from)
{
    memcpy(to, from, (size_t)chain->link_count * sizeof *to);
}

void ost_ik_measure(ost_ik_descent *descent)
{
    ost_ik_pose *pose = &descent->pose;
    ost_ik_update(pose);
    ost_vec3 *residual = (ost_vec3 *)descent->residual;
    double cost = 0;
    bool reached = true;
    for (int32_t t = 0; t < pose->chain->tip_count; t++) {
        const ost_ik_goal *goal = &descent->goals[t];
        const ost_ik_tip *tip = &pose->chain->tips[t];
        if (goal->position_scale > 0) {
            ost_vec3 gap = ost_sub(goal->position, pose->points[t]);
            double near = descent->tolerance * tip->length;
            reached &= ost_dot(gap, gap) <= near * near;
            *residual = ost_scale(gap, goal->position_scale);
            cost += ost_dot(*residual, *residual);
            residual++;
        }
        if (goal->angle_scale > 0) {
            ost_vec3 gap = ost_quat_to_vector(
                ost_quat_between(pose->frames[tip->link].orientation, goal->orientation));
            reached &= ost_dot(gap, gap) <= descent->angle_tolerance * descent->angle_tolerance;
            *residual = ost_scale(gap, goal->angle_scale);
            cost += ost_dot(*residual, *residual);
            residual++;
        }
    }
    descent->cost = cost;
    descent->reached = reached;
}
