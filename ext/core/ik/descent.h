/* Local minimisation of the distance from the tips to their goals, by damped least squares or by
 * cyclic coordinate descent. */
#pragma once
#include "ik/chain.h"

/* One tip's goal, in model space. */
typedef struct {
    ost_vec3 position;
    ost_quat orientation;
    /* The square roots of the weights, scaled to make both errors dimensionless. 0 means that there
     * is no such goal. */
    double position_scale, angle_scale;
    int32_t first_row; /* The first of the goal's three or six rows of the residual. */
} ost_ik_goal;

/* A column of the Jacobian, for one degree of freedom. */
typedef struct {
    ost_ik_dof dof;
    int32_t link, first_row, end_row; /* The column is zero outside this range of rows. */
    double *values;
    double amount; /* The step along the degree of freedom. */
    bool clamped;  /* The step is clamped at a joint limit: the column is in the active set. */
} ost_ik_column;

enum { OST_IK_PAST_STEPS = 3 };

/* One thread's problem and work space. */
typedef struct {
    ost_ik_pose pose;
    ost_ik_goal *goals; /* By tip, and one more whose first_row is the count of rows. */
    double tolerance, angle_tolerance;

    /* ost_ik_measure updates `residual`, `cost` and `reached`. */
    double *residual, cost;
    bool reached;
    int32_t iterations;

    /* Scratch arrays of the two methods. */
    ost_ik_state *previous;
    ost_ik_column *columns;
    double *jacobian, *normal, *factor, *right_side, *multipliers;
    ost_vec3 *ccd_points;
    ost_quat *ccd_orientations;
    /* For each of the last OST_IK_PAST_STEPS steps, its change of the states and the residual. */
    ost_ik_state *past_steps;
    double *past_changes;
} ost_ik_descent;

/* Runs forward kinematics, and computes the residual and the cost,
 * which is the residual's squared length. */
void ost_ik_measure(ost_ik_descent *descent);

typedef struct {
    int32_t max_iterations;
    /* A descent stops once an iteration gains less than this fraction of the cost. */
    double stall;
} ost_ik_stopping;

/* Both methods start from a pose that ost_ik_measure has measured, and never raise the cost. */
void ost_ik_descend_by_jacobian(ost_ik_descent *descent, ost_ik_stopping stopping);
void ost_ik_descend_by_ccd(ost_ik_descent *descent, ost_ik_stopping stopping);

/* Computes the Jacobian into `columns`: how fast each degree of freedom shrinks the residual.
 * Returns the count of columns. */
int32_t ost_ik_linearize(ost_ik_descent *descent);

/* Moves each degree of freedom by its column's amount. */
void ost_ik_take_step(ost_ik_descent *descent, int32_t column_count);

/* Allocates the descent's arrays, kept in `memory`. On failure `memory->failed` is set. */
void ost_ik_reserve_descent(const ost_ik_chain *chain, bool oriented, ost_ik_descent *descent,
                            ost_memory *memory);

void ost_ik_copy_states(const ost_ik_chain *chain, ost_ik_state *to, const ost_ik_state *from);
