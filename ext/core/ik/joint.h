/* One joint's degrees of freedom and limits.
 *
 * The rotation is a swing-twist decomposition, as in Blender's IK: a swing about x and z times a
 * twist about y. Each part is stored in stereographic coordinates (modified Rodrigues parameters),
 * u = axis tan(angle / 4), so that a step needs no trigonometry and is equally long in every
 * direction. A joint with no limit stores its whole rotation in those coordinates, which have no
 * gimbal lock.
 *
 * Those axes are the joint's own, unless its settings give others. Then the joint's rotation is
 * neutral * axes * swing * twist * inverse(axes). */
#pragma once
#include <stdbool.h>

#include "math/quat.h"

enum { OST_IK_AXES = 6 }; /* Rotations about x, y and z, and then slides along x, y and z. */

/* A joint's settings as the user gives them. Python fills in a table of these structs, by the
 * layout that bind/ik.c exports. */
typedef struct {
    double low[OST_IK_AXES], high[OST_IK_AXES]; /* Infinite where there is no limit. */
    double stiffness[OST_IK_AXES]; /* 1 less the compliance. An axis at 1 does not move. */
    /* The angles of swing x, twist y and swing z; or NaN. */
    double preferred[3];
    ost_quat axes, neutral;
    double yields; /* Not 0 if the limits widen to hold each start pose. */
} ost_ik_settings;

/* A joint's pose: three stereographic coordinates, and then the translation in base space. */
typedef struct {
    double u[OST_IK_AXES];
} ost_ik_state;

typedef struct {
    enum {
        OST_IK_BALL,  /* No rotation is limited. */
        OST_IK_CONE,  /* Both swings can move, and bounds on x and z are sines of half angles. */
        OST_IK_HINGE, /* At most one of the two swings can move. */
    } kind;
    double low[OST_IK_AXES], high[OST_IK_AXES];
    /* A cone's ellipse, by swing axis (x, z). Each axis has a radius below and above the centre. */
    double centre[2], inverse_radius[2][2];
    double mobility[OST_IK_AXES], inverse_mobility[OST_IK_AXES];
    bool turns, slides, prefers, yields;
    ost_ik_state preferred;
    /* If the joint is `framed`, its rotation is before * swing * twist * after. */
    bool framed;
    ost_quat before, after;
} ost_ik_joint;

/* A degree of freedom of a joint in its current state. Near a cone's rim, the two swings run across
 * and along the rim. */
typedef struct {
    bool slides;
    ost_vec3 step;      /* What one unit adds to x, y and z, in radians or lengths. */
    ost_vec3 axis_base; /* The rotation vector or slide that one unit makes, in base space. */
    double min_amount, max_amount; /* The range of units that the limits allow, to first order. */
} ost_ik_dof;

/* Converts the settings for the solvers. A slide by `length` counts as much
 * as a rotation by one radian. */
void ost_ik_set_up_joint(const ost_ik_settings *settings, double length, ost_ik_joint *joint);

ost_ik_state ost_ik_state_of(const ost_ik_joint *joint, ost_quat rotation, ost_vec3 translation);

/* The unit quaternion with the stereographic coordinates (x, y, z). */
static inline ost_quat ost_ik_unproject(double x, double y, double z)
{
    double factor = 2 / (1 + x * x + y * y + z * z);
    return (ost_quat){factor - 1, factor * x, factor * y, factor * z};
}

static inline ost_quat ost_ik_swing_twist(const ost_ik_joint *joint, const ost_ik_state *state)
{
    const double *u = state->u;
    if (joint->kind == OST_IK_BALL)
        return ost_ik_unproject(u[0], u[1], u[2]);
    ost_quat swing = ost_ik_unproject(u[0], 0, u[2]), twist = ost_ik_unproject(0, u[1], 0);
    return (ost_quat){swing.w * twist.w, swing.x * twist.w - swing.z * twist.y, swing.w * twist.y,
                      swing.z * twist.w + swing.x * twist.y};
}

static inline ost_quat ost_ik_rotation(const ost_ik_joint *joint, const ost_ik_state *state)
{
    ost_quat rotation = ost_ik_swing_twist(joint, state);
    return joint->framed
               ? ost_quat_multiply(ost_quat_multiply(joint->before, rotation), joint->after)
               : rotation;
}

static inline ost_vec3 ost_ik_translation(const ost_ik_state *state)
{
    return (ost_vec3){state->u[3], state->u[4], state->u[5]};
}

/* Widens the limits of rotation just enough to hold the state. A locked axis stays locked, at the
 * state's angle. */
void ost_ik_admit(ost_ik_joint *joint, const ost_ik_state *state);

/* Brings the state within the limits. */
void ost_ik_clamp(const ost_ik_joint *joint, ost_ik_state *state);

/* Lists the joint's degrees of freedom in `state`, and returns their count. */
int ost_ik_list_dofs(const ost_ik_joint *joint, const ost_ik_state *state,
                     ost_ik_dof dofs[OST_IK_AXES]);

/* Adds `turn` and `slide`, which are sums of the steps of degrees of freedom, to the state, and
 * clamps the state to the limits. */
void ost_ik_move(const ost_ik_joint *joint, ost_ik_state *state, ost_vec3 turn, ost_vec3 slide);

/* Turns the joint by about `angle` radians, in the direction in which its limits leave more room.
 */
void ost_ik_perturb(const ost_ik_joint *joint, ost_ik_state *state, double angle);

/* Moves each limited rotation axis to `places`, from -1 to 1 across its range, as far as its
 * stiffness allows. An axis with no limit rotates by `places` times `spread` radians. */
void ost_ik_scatter(const ost_ik_joint *joint, ost_ik_state *state, const double places[3],
                    double spread);
