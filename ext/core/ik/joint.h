/* One joint's freedom of movement.
 *
 * Its rotation is a swing about x and z times a twist about y, as in Blender's IK. Each is held by
 * stereographic coordinates, u = axis tan(angle / 4), so that a step needs no trigonometry and is
 * as long in every direction. A joint with no limit holds its whole rotation that way, which has no
 * gimbal lock. */
#pragma once
#include <stdbool.h>

#include "math/quat.h"

enum { OST_IK_AXES = 6 }; /* Turns about x, y and z, and then slides along them. */

/* As the user gives it: a row of the table in python/osteo/ik/_chain.py. */
typedef struct {
    double low[OST_IK_AXES], high[OST_IK_AXES]; /* Infinite where there is no limit. */
    double stiffness[OST_IK_AXES];              /* From 0 to 1, where the axis does not move. */
    double preferred[3];                        /* Swing x, twist and swing z; or NaN. */
} ost_ik_settings;

typedef struct {
    double u[OST_IK_AXES];
} ost_ik_state;

typedef struct {
    enum {
        OST_IK_BALL,  /* No rotation is limited. */
        OST_IK_CONE,  /* Both swings can move, and bounds on x and z are sines of half angles. */
        OST_IK_HINGE, /* One swing at most. */
    } kind;
    double low[OST_IK_AXES], high[OST_IK_AXES];
    double centre[2], inverse_radius[2][2]; /* Of a cone's ellipse: x and z, below and above. */
    double mobility[OST_IK_AXES], inverse_mobility[OST_IK_AXES];
    bool turns, slides, prefers;
    ost_ik_state preferred;
} ost_ik_joint;

/* A way in which a joint can move from where it is. Those at a cone's rim run across and along it.
 */
typedef struct {
    bool slides;
    ost_vec3 step;      /* What a unit of it adds to x, y and z, in radians or lengths. */
    ost_vec3 axis;      /* The turn or slide that this makes, in the frame before the joint. */
    double least, most; /* About how many units the limits allow. */
} ost_ik_freedom;

/* A slide of `length` counts as much as a turn of one radian. */
void ost_ik_set_up_joint(const ost_ik_settings *settings, double length, ost_ik_joint *joint);

ost_ik_state ost_ik_state_of(const ost_ik_joint *joint, ost_quat rotation, ost_vec3 translation);

static inline ost_quat ost_ik_unproject(double x, double y, double z)
{
    double factor = 2 / (1 + x * x + y * y + z * z);
    return (ost_quat){factor - 1, factor * x, factor * y, factor * z};
}

static inline ost_quat ost_ik_rotation(const ost_ik_joint *joint, const ost_ik_state *state)
{
    const double *u = state->u;
    if (joint->kind == OST_IK_BALL)
        return ost_ik_unproject(u[0], u[1], u[2]);
    ost_quat swing = ost_ik_unproject(u[0], 0, u[2]), twist = ost_ik_unproject(0, u[1], 0);
    return (ost_quat){swing.w * twist.w, swing.x * twist.w - swing.z * twist.y, swing.w * twist.y,
                      swing.z * twist.w + swing.x * twist.y};
}

static inline ost_vec3 ost_ik_translation(const ost_ik_state *state)
{
    return (ost_vec3){state->u[3], state->u[4], state->u[5]};
}

/* Brings the state within the limits. */
void ost_ik_clamp(const ost_ik_joint *joint, ost_ik_state *state);

/* Returns how many there are. */
int ost_ik_freedoms(const ost_ik_joint *joint, const ost_ik_state *state,
                    ost_ik_freedom freedoms[OST_IK_AXES]);

/* Adds sums of freedoms' steps to the state, and clamps it. */
void ost_ik_move(const ost_ik_joint *joint, ost_ik_state *state, ost_vec3 turn, ost_vec3 slide);

/* Puts each limited axis at `places` from -1 to 1 of its range, as far as its stiffness allows. An
 * axis with no limit turns by `places` times `stir` radians. */
void ost_ik_scatter(const ost_ik_joint *joint, ost_ik_state *state, const double places[3],
                    double stir);
