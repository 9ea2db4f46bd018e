#include "ik/effort.h"

#include <string.h>

/* The weight of the centre of mass's distance outside an edge of the support. */
static const double EDGE_WEIGHT = 2e5;

void ost_reserve_effort(const ost_ik_chain *chain, int64_t max_columns, ost_effort *effort,
                        ost_memory *memory)
{
    *effort = (ost_effort){
        .tips = OST_KEEP(memory, ost_effort_tip, chain->tip_count),
        .reference = OST_KEEP(memory, ost_ik_state, chain->link_count),
        .downhill = OST_KEEP(memory, double, max_columns),
        .hessian = OST_KEEP(memory, double, (max_columns * max_columns)),
        .term_columns = OST_KEEP(memory, int32_t, max_columns),
        .term_rates = OST_KEEP(memory, ost_vec3, max_columns),
    };
    ost_ik_reserve_descent(chain, true, &effort->descent, memory);
    for (int32_t t = 0; !memory->failed && t <= chain->tip_count; t++)
        effort->descent.goals[t] = (ost_ik_goal){
            .position_scale = 1 / chain->length, .angle_scale = 1, .first_row = 6 * t};
}

/* Sets the pull's gap and force, and returns its cost, which is Huber's loss. */
static double measure_pull(ost_pull *pull, ost_vec3 gap, double penalty)
{
    pull->gap = gap;
    if (!(pull->bound > 0))
        return 0;
    ost_vec3 shifted = ost_add_scaled(gap, pull->multiplier, 1 / penalty);
    double distance = ost_length(shifted), knee = pull->bound / penalty;
    pull->stiffness = distance > knee ? pull->bound / distance : penalty;
    pull->force = ost_scale(shifted, pull->stiffness);
    return distance > knee ? pull->bound * (distance - knee / 2)
                           : penalty * distance * distance / 2;
}

/* The inverse mobility of a ball joint as a whole, which is that of its most mobile axis. */
static double inverse_mobility_of_ball(const ost_ik_joint *joint)
{
    double mobility = ost_max(ost_max(joint->mobility[0], joint->mobility[1]), joint->mobility[2]);
    return mobility > 0 ? 1 / mobility : 0;
}

/* The three rotations and three slides that a joint is from its reference, each over the square
 * root of its compliance. A ball has no preferred axes, so its rotation vector is taken. */
static void strain_of(const ost_ik_joint *joint, const ost_ik_state *state,
                      const ost_ik_state *reference, ost_vec3 strain[2])
{
    double by_axis[OST_IK_AXES];
    for (int a = 0; a < OST_IK_AXES; a++)
        by_axis[a] = (state->u[a] - reference->u[a]) * (a < 3 ? 4 : 1) * joint->inverse_mobility[a];
    strain[0] = (ost_vec3){by_axis[0], by_axis[1], by_axis[2]};
    strain[1] = (ost_vec3){by_axis[3], by_axis[4], by_axis[5]};
    if (joint->kind == OST_IK_BALL)
        strain[0] = ost_scale(ost_quat_to_vector(ost_quat_between(ost_ik_rotation(joint, reference),
                                                                  ost_ik_rotation(joint, state))),
                              inverse_mobility_of_ball(joint));
}

/* The derivative of the three angles, taken as four times the coordinates, by a rotation. */
static ost_vec3 angle_rate(const ost_ik_state *state, const ost_ik_dof *dof)
{
    const double *u = state->u;
    double swing = 1 + u[0] * u[0] + u[2] * u[2], twist = 1 + u[1] * u[1];
    return (ost_vec3){dof->step.x * swing, dof->step.y * twist, dof->step.z * swing};
}

/* The derivative of the strain, of rotation or of slide, by a degree of freedom. */
static ost_vec3 strain_rate(const ost_ik_joint *joint, const ost_ik_state *state,
                            const ost_ik_dof *dof)
{
    const double *inverse = joint->inverse_mobility + (dof->slides ? 3 : 0);
    if (joint->kind == OST_IK_BALL && !dof->slides)
        return ost_scale(dof->axis_base, inverse_mobility_of_ball(joint));
    ost_vec3 rate = dof->slides ? dof->step : angle_rate(state, dof);
    return (ost_vec3){rate.x * inverse[0], rate.y * inverse[1], rate.z * inverse[2]};
}

static double coupling_of(const ost_effort *effort, int32_t l)
{
    const ost_ik_link *link = &effort->descent.pose.chain->links[l];
    return link->parent < 0 ? 0 : effort->posture->couplings[link->source];
}

/* The angles by which a coupled link has turned further than its parent. */
static ost_vec3 kink_of(const ost_effort *effort, int32_t l)
{
    const ost_ik_pose *pose = &effort->descent.pose;
    int32_t parent = pose->chain->links[l].parent;
    double kink[3];
    for (int a = 0; a < 3; a++)
        kink[a] = 4 * (pose->states[l].u[a] - effort->reference[l].u[a] -
                       pose->states[parent].u[a] + effort->reference[parent].u[a]);
    return (ost_vec3){kink[0], kink[1], kink[2]};
}

static ost_vec3 gap_to_centre(const ost_effort *effort)
{
    const ost_posture *posture = effort->posture;
    return ost_scale(ost_reject(ost_sub(posture->centre, effort->centre_of_mass), posture->up),
                     1 / effort->descent.pose.chain->length);
}

static double distance_outside(const ost_effort *effort, const ost_support_edge *edge)
{
    return ost_max(ost_dot(edge->normal, effort->centre_of_mass) - edge->offset, 0) /
           effort->descent.pose.chain->length;
}

/* Adds the force of balance to each tip, in proportion to its mass, and returns the cost. */
static double measure_balance(ost_effort *effort)
{
    const ost_posture *posture = effort->posture;
    const ost_ik_pose *pose = &effort->descent.pose;
    effort->centre_of_mass = (ost_vec3){0, 0, 0};
    for (int32_t t = 0; t < pose->chain->tip_count; t++)
        effort->centre_of_mass =
            ost_add_scaled(effort->centre_of_mass, pose->points[t], effort->tips[t].mass);

    ost_vec3 gap = gap_to_centre(effort), force = ost_scale(gap, posture->centre_weight);
    double cost = ost_dot(force, gap) / 2;
    for (int32_t e = 0; e < posture->edge_count; e++) {
        double outside = distance_outside(effort, &posture->edges[e]);
        force = ost_add_scaled(force, posture->edges[e].normal, -EDGE_WEIGHT * outside);
        cost += EDGE_WEIGHT * outside * outside / 2;
    }
    for (ost_effort_tip *tip = effort->tips; tip < effort->tips + pose->chain->tip_count; tip++)
        tip->force = ost_add_scaled(tip->position.force, force, tip->mass);
    return cost;
}

void ost_effort_measure(ost_effort *effort)
{
    ost_ik_pose *pose = &effort->descent.pose;
    const ost_ik_chain *chain = pose->chain;
    ost_ik_update(pose);
    double cost = 0;
    for (int32_t t = 0; t < chain->tip_count; t++) {
        ost_effort_tip *tip = &effort->tips[t];
        const ost_ik_goal *goal = &effort->descent.goals[t];
        ost_quat orientation = pose->frames[chain->tips[t].link].orientation;
        ost_vec3 gap = ost_scale(ost_sub(goal->position, pose->points[t]), goal->position_scale);
        cost += measure_pull(&tip->position, gap, effort->penalty);
        cost += measure_pull(&tip->orientation,
                             ost_quat_to_vector(ost_quat_between(orientation, goal->orientation)),
                             effort->penalty);
        tip->up_model = ost_quat_rotate(orientation, tip->up_local);
        ost_vec3 tilt = ost_sub(effort->posture->up, tip->up_model);
        cost += tip->level_weight * ost_dot(tilt, tilt) / 2;
        tip->torque = ost_add_scaled(tip->orientation.force, ost_cross(tip->up_model, tilt),
                                     tip->level_weight);
    }
    for (int32_t l = 0; l < chain->link_count; l++) {
        ost_vec3 strain[2];
        strain_of(&chain->links[l].joint, &pose->states[l], &effort->reference[l], strain);
        cost += (ost_dot(strain[0], strain[0]) + ost_dot(strain[1], strain[1])) / 2;
        if (coupling_of(effort, l) > 0)
            cost += coupling_of(effort, l) * ost_dot(kink_of(effort, l), kink_of(effort, l)) / 2;
    }
    effort->cost = cost + measure_balance(effort);
}

static ost_vec3 velocity_of(const ost_ik_column *column, int64_t tip)
{
    return *(const ost_vec3 *)(column->values + 6 * tip);
}

static ost_vec3 spin_of(const ost_ik_column *column)
{
    return *(const ost_vec3 *)(column->values + column->first_row + 3);
}

/* Adds the Gauss-Newton curvature of the term in the first `count` of `term_rates`. */
static void add_term(ost_effort *effort, int32_t count, double weight)
{
    for (int32_t i = 0; weight > 0 && i < count; i++) {
        double *row = effort->hessian + (int64_t)effort->term_columns[i] * effort->column_count;
        ost_vec3 rate = ost_scale(effort->term_rates[i], weight);
        for (int32_t j = 0; j <= i; j++)
            row[effort->term_columns[j]] += ost_dot(rate, effort->term_rates[j]);
    }
}

static void add_tip_terms(ost_effort *effort, int32_t t)
{
    const ost_effort_tip *tip = &effort->tips[t];
    const ost_ik_column *columns = effort->descent.columns;
    int32_t count = 0;
    for (int32_t c = 0; c < effort->column_count; c++) {
        if (columns[c].first_row <= 6 * t && 6 * t < columns[c].end_row) {
            effort->term_columns[count] = c;
            effort->term_rates[count++] = velocity_of(&columns[c], t);
        }
    }
    add_term(effort, count, tip->position.stiffness);
    for (int32_t i = 0; i < count; i++)
        effort->term_rates[i] = spin_of(&columns[effort->term_columns[i]]);
    add_term(effort, count, tip->orientation.stiffness);
    for (int32_t i = 0; i < count; i++)
        effort->term_rates[i] = ost_cross(effort->term_rates[i], tip->up_model);
    add_term(effort, count, tip->level_weight);
}

static void add_coupling_term(ost_effort *effort, int32_t l)
{
    const ost_ik_pose *pose = &effort->descent.pose;
    ost_vec3 pull = ost_scale(kink_of(effort, l), -coupling_of(effort, l));
    int32_t count = 0;
    for (int32_t c = 0; c < effort->column_count; c++) {
        const ost_ik_column *column = &effort->descent.columns[c];
        if (column->dof.slides ||
            (column->link != l && column->link != pose->chain->links[l].parent))
            continue;
        ost_vec3 rate = angle_rate(&pose->states[column->link], &column->dof);
        effort->term_columns[count] = c;
        effort->term_rates[count] = ost_scale(rate, column->link == l ? 1 : -1);
        effort->downhill[c] += ost_dot(effort->term_rates[count++], pull);
    }
    add_term(effort, count, coupling_of(effort, l));
}

/* Adds the curvature of a spring that acts on the centre of mass along one direction. */
static void add_balance_term(ost_effort *effort, ost_vec3 direction, double weight)
{
    for (int32_t c = 0; weight > 0 && c < effort->column_count; c++) {
        const ost_ik_column *column = &effort->descent.columns[c];
        double rate = 0;
        for (int32_t t = column->first_row / 6; t < column->end_row / 6; t++)
            rate += effort->tips[t].mass * ost_dot(velocity_of(column, t), direction);
        effort->term_columns[c] = c;
        effort->term_rates[c] = (ost_vec3){rate, 0, 0};
    }
    add_term(effort, effort->column_count, weight);
}

/* Adds all that belongs to one column: its gradient, the strain's curvature, and the geometric
 * stiffness. Gauss-Newton leaves that stiffness out, and then crawls wherever a limb is straight. A
 * column above this one turns this one's velocities, and so changes the work that the loads do. */
static void add_column(ost_effort *effort, int32_t c)
{
    const ost_ik_pose *pose = &effort->descent.pose;
    const ost_ik_column *columns = effort->descent.columns, *column = &columns[c];
    const ost_ik_joint *joint = &pose->chain->links[column->link].joint;
    const ost_ik_state *state = &pose->states[column->link];
    ost_vec3 strain[2], moment = {0, 0, 0}, torque = {0, 0, 0};
    ost_vec3 rate = strain_rate(joint, state, &column->dof);
    strain_of(joint, state, &effort->reference[column->link], strain);
    double work = -ost_dot(rate, strain[column->dof.slides]);
    for (int32_t t = column->first_row / 6; t < column->end_row / 6; t++) {
        const ost_effort_tip *tip = &effort->tips[t];
        work += ost_dot(velocity_of(column, t), tip->force);
        moment = ost_add(moment, ost_cross(velocity_of(column, t), tip->force));
        torque = ost_add(torque, tip->torque);
    }
    effort->downhill[c] = work + ost_dot(spin_of(column), torque);

    double *row = effort->hessian + (int64_t)c * effort->column_count;
    ost_vec3 twisting = ost_scale(ost_cross(spin_of(column), torque), 0.5);
    for (int32_t above = 0; above <= c; above++) {
        const ost_ik_column *other = &columns[above];
        if (other->link != column->link) {
            if (other->end_row >= column->end_row)
                row[above] -= ost_dot(spin_of(other), ost_add(moment, twisting));
        } else if (other->dof.slides == column->dof.slides) {
            row[above] += ost_dot(rate, strain_rate(joint, state, &other->dof));
            /* Two turns of one joint happen at once, so the mean of both orders counts. */
            row[above] -= ost_dot(spin_of(other), moment) / 2;
            for (int32_t t = column->first_row / 6; t < column->end_row / 6; t++)
                row[above] -= ost_dot(spin_of(column),
                                      ost_cross(velocity_of(other, t), effort->tips[t].force)) /
                              2;
        }
    }
}

void ost_effort_linearize(ost_effort *effort)
{
    const ost_posture *posture = effort->posture;
    size_t count = (size_t)(effort->column_count = ost_ik_linearize(&effort->descent));
    memset(effort->hessian, 0, count * count * sizeof *effort->hessian);
    for (int32_t c = 0; c < effort->column_count; c++)
        add_column(effort, c);
    for (int32_t t = 0; t < effort->descent.pose.chain->tip_count; t++)
        add_tip_terms(effort, t);
    for (int32_t l = 0; l < effort->descent.pose.chain->link_count; l++) {
        if (coupling_of(effort, l) > 0)
            add_coupling_term(effort, l);
    }

    ost_vec3 across = ost_normalize(ost_perpendicular(posture->up));
    add_balance_term(effort, across, posture->centre_weight);
    add_balance_term(effort, ost_cross(posture->up, across), posture->centre_weight);
    for (int32_t e = 0; e < posture->edge_count; e++) {
        if (distance_outside(effort, &posture->edges[e]) > 0)
            add_balance_term(effort, posture->edges[e].normal, EDGE_WEIGHT);
    }
}
