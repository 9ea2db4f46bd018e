/* The cost that full-body IK minimises, and its quadratic model.
 *
 * Goals enter as an augmented Lagrangian (Hestenes 1969) whose multipliers are bounded, which makes
 * an exact L1 penalty: a goal is met exactly if a force under its bound can hold it, and otherwise
 * pulls with just that force, however far away it is. Lengths are in units of the chain's length.
 */
#pragma once
#include "ik/descent.h"
#include "ik/posture.h"

/* A goal for a tip's position or for its orientation. */
typedef struct {
    double bound; /* The largest force or torque. 0 means that there is no such goal. */
    ost_vec3 multiplier;
    ost_vec3 gap, force; /* ost_effort_measure updates these. */
    double stiffness;    /* The force per unit of the gap, once the multiplier has shifted it. */
} ost_pull;

typedef struct {
    ost_pull position, orientation;
    double mass, level_weight;
    ost_vec3 up_local; /* The direction on the tip that should point up. */
    /* ost_effort_measure updates these: that direction in model space, and the tip's total load. */
    ost_vec3 up_model, force, torque;
} ost_effort_tip;

/* One thread's problem. The descent holds the pose, the goals and the Jacobian's columns. */
typedef struct {
    const ost_posture *posture;
    ost_ik_descent descent;
    ost_effort_tip *tips;
    ost_ik_state *reference; /* By link. */
    double penalty;          /* The stiffness of a goal whose force is under its bound. */

    double cost; /* ost_effort_measure updates these two. */
    ost_vec3 centre_of_mass;

    /* ost_effort_linearize updates these. `downhill` is minus the gradient, by column, and
     * `hessian` is the lower triangle of a square matrix of `column_count` rows. */
    int32_t column_count;
    double *downhill, *hessian;

    int32_t *term_columns; /* One term of the cost: its columns, and its derivative by each. */
    ost_vec3 *term_rates;
} ost_effort;

/* Allocates the arrays, kept in `memory`. On failure `memory->failed` is set. */
void ost_reserve_effort(const ost_ik_chain *chain, int64_t max_columns, ost_effort *effort,
                        ost_memory *memory);

/* Runs forward kinematics, and computes the cost and the loads on the tips. */
void ost_effort_measure(ost_effort *effort);

/* Computes the quadratic model of the cost, about a pose that has been measured. */
void ost_effort_linearize(ost_effort *effort);
