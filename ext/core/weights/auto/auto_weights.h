/* Automatic skin weights for any mesh. docs/weights.md describes the method. */
#pragma once
#include "base/progress.h"
#include "weights/auto/existing.h"
#include "weights/auto/proposal.h"
#include "weights/paint/paint.h"

typedef struct {
    ost_mesh mesh;
    ost_skeleton skeleton;
    const uint8_t *roles; /* By joint: what it is, below OST_JOINT_ROLE_COUNT. */
    const uint8_t *model; /* The bytes of its parameters; NULL for heat diffusion alone. */
    int32_t model_size;
    int32_t max_influences; /* 0 for no limit. */
    ost_curves curves;
    ost_existing existing;
    ost_marks marks;
    const uint8_t *kinds; /* By vertex, or NULL: an ost_kind for its shell. The last one counts. */
} ost_weights_problem;

typedef struct {
    /* With nothing existing, it is `max_influences` wide, every row sums to 1, and welded vertices
     * have the same bits. */
    ost_weights weights;
    uint8_t *vertex_faults, *face_faults;
    int32_t *shell; /* By vertex; -1 if it is loose. */
    int32_t shell_count;
    uint8_t *kinds;          /* By shell: an ost_kind. */
    double outside_distance; /* In the mesh's units; 0 unless the skeleton is outside the mesh. */

    /* For painting on afterwards, once it is prepared. */
    ost_paint_state paint_state;
    ost_node_weights node_weights;
} ost_weights_solution;

/* Checks the problem and solves it. The solution's arrays belong to `memory`. Reentrant. */
OST_MUST_USE ost_status ost_auto_weights(const ost_weights_problem *problem,
                                         ost_weights_solution *solution, ost_progress *progress,
                                         ost_memory *memory, ost_error *error);

/* The first stages alone, for training: the proposal with its ties. Rejects a mesh with no face. */
OST_MUST_USE ost_status ost_auto_weights_proposal(const ost_weights_problem *problem,
                                                  ost_proposal *proposal, ost_memory *memory,
                                                  ost_error *error);
