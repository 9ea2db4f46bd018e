/* Going downhill from a pose to the goals: what the two methods share, and the methods. */
#pragma once
#include "ik/chain.h"

typedef struct {
    ost_vec3 position;
    ost_quat orientation;
    /* Roots of the weights, so that both errors come out as plain numbers; 0 for no goal. */
    double position_scale, angle_scale;
    int32_t first_row; /* Of its three or six in the residual. */
} ost_ik_goal;

typedef struct {
    ost_ik_freedom freedom;
    int32_t link, first_row, end_row; /* The rows outside these are zero. */
    double *values;                   /* By row. */
    double amount;
    bool held; /* At a limit. */
} ost_ik_column;

/* One thread's problem and work space. */
typedef struct {
    ost_ik_body body;
    ost_ik_goal *goals; /* By tip, and one more whose first_row is the count of rows. */
    double tolerance, angle_tolerance;

    /* Kept up by ost_ik_measure. */
    double *residual, cost;
    bool reached;
    int32_t iterations;

    /* The methods' own. */
    ost_ik_state *previous;
    ost_ik_column *columns;
    double *jacobian, *normal, *factor, *wanted, *multipliers;
    ost_vec3 *carried;
    ost_quat *facings;
} ost_ik_descent;

/* Updates the body, and compares it with the goals. */
void ost_ik_measure(ost_ik_descent *descent);

typedef struct {
    int32_t most_iterations;
    double stall; /* It gives up once an iteration gains less than this share of the cost. */
} ost_ik_effort;

/* Each takes a measured pose, and leaves one that is no worse. */
void ost_ik_descend_by_jacobian(ost_ik_descent *descent, ost_ik_effort effort);
void ost_ik_descend_by_ccd(ost_ik_descent *descent, ost_ik_effort effort);

/* Fills `columns` with how fast each freedom shrinks the residual, and returns their count. */
int32_t ost_ik_linearize(ost_ik_descent *descent);

/* Moves the body by each column's amount. */
void ost_ik_take_step(ost_ik_descent *descent, int32_t column_count);

/* On failure `memory->failed` is set. */
void ost_ik_reserve_descent(const ost_ik_chain *chain, bool oriented, ost_ik_descent *descent,
                            ost_memory *memory);

void ost_ik_copy_states(const ost_ik_chain *chain, ost_ik_state *to, const ost_ik_state *from);
