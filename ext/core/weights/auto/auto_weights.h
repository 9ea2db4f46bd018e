/* Automatic skin weights for any mesh. docs/weights.md describes the method. */
#pragma once
#include "base/progress.h"
#include "weights/auto/existing.h"
#include "weights/auto/proposal.h"
#include "weights/auto/subject.h"
#include "weights/paint/paint.h"

typedef struct {
    ost_mesh mesh;
    const ost_subject *subject; /* What ost_prepare_subject made of the mesh, or NULL. */
    ost_skeleton skeleton;
    const uint8_t *roles; /* By joint: its role, below OST_JOINT_ROLE_COUNT. */
    /* The bytes of the model's parameters; NULL for heat diffusion alone. */
    const uint8_t *model;
    int32_t model_size;
    int32_t max_influences; /* The most joints on a vertex; 0 for no limit. */
    ost_curves curves;
    ost_existing existing;
    ost_marks marks;
    /* By vertex, or NULL: an ost_kind for its shell. Where a shell's vertices disagree, the last
     * that is not automatic counts. */
    const uint8_t *kinds;
} ost_weights_problem;

typedef struct {
    /* If the problem has no existing weights, this table is `max_influences` wide, every row sums
     * to 1, and welded vertices have bit-identical rows. */
    ost_weights weights;
    uint8_t *vertex_faults, *face_faults;
    int32_t *shell; /* By vertex: its shell, or -1 if it is on no face. */
    int32_t shell_count;
    uint8_t *kinds; /* By shell: an ost_kind. */
    /* How far the skeleton is outside the mesh, in the mesh's units; else 0. */
    double outside_distance;

    /* The state and the weights that ost_brush paints on, after ost_prepare_paint_state. */
    ost_paint_state paint_state;
    ost_node_weights node_weights;
} ost_weights_solution;

/* Checks the problem and solves it. The solution's arrays belong to `memory`. Reentrant. */
OST_MUST_USE ost_status ost_auto_weights(const ost_weights_problem *problem,
                                         ost_weights_solution *solution, ost_progress *progress,
                                         ost_memory *memory, ost_error *error);

/* Runs only the stages up to the proposal and its ties, for training.
 * Rejects a mesh with no face. */
OST_MUST_USE ost_status ost_auto_weights_proposal(const ost_weights_problem *problem,
                                                  ost_proposal *proposal, ost_memory *memory,
                                                  ost_error *error);
