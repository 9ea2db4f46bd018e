#include "geom/kinematics.h"

#include "base/check.h"
#include "base/pool.h"
#include "math/rotations.h"

typedef struct {
    ost_mat4 model, inverse_model, local;
} rest_frame;

typedef struct {
    const ost_skeleton *skeleton;
    const ost_poses *poses;
    ost_space space;
    const ost_mat4 *input;
    ost_mat4 *output;
    int32_t *order;
    rest_frame *rest;
} kinematics_work;

static ost_status find_rest_frames(kinematics_work *work, ost_memory *memory, ost_error *error)
{
    const ost_skeleton *skeleton = work->skeleton;
    OST_TRY(ost_check_skeleton(skeleton, &work->order, memory, error));
    work->rest = OST_TEMP(memory, rest_frame, skeleton->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = work->order[i], parent = skeleton->parents[joint];
        rest_frame *rest = &work->rest[joint];
        rest->local = rest->model = ost_rest_matrix(skeleton, joint);
        ost_mat4_invert(&rest->model, &rest->inverse_model);
        if (parent >= 0)
            rest->local = ost_mat4_multiply(&work->rest[parent].inverse_model, &rest->model);
    }
    return OST_OK;
}

static void pose_to_matrices(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const kinematics_work *work = context;
    const ost_poses *poses = work->poses;
    int32_t count = work->skeleton->count;
    for (int64_t first = begin * count; first < end * count; first += count) {
        ost_mat4 *matrices = work->output + first;
        for (int32_t i = 0; i < count; i++) {
            int32_t j = work->order[i], parent = work->skeleton->parents[j];
            ost_quat rotation = ost_quat_normalize(poses->rotations[first + j]);
            ost_mat4 basis = ost_mat4_compose((ost_transform){poses->translations[first + j],
                                                              rotation, poses->scales[first + j]});
            matrices[j] = ost_mat4_multiply(&work->rest[j].local, &basis);
            if (parent >= 0 && work->space != OST_SPACE_LOCAL)
                matrices[j] = ost_mat4_multiply(&matrices[parent], &matrices[j]);
        }
        for (int32_t j = 0; work->space == OST_SPACE_SKINNING && j < count; j++)
            matrices[j] = ost_mat4_multiply(&matrices[j], &work->rest[j].inverse_model);
    }
}

static ost_mat4 without_skinning(const kinematics_work *work, const ost_mat4 *matrices,
                                 int32_t joint)
{
    if (work->space != OST_SPACE_SKINNING)
        return matrices[joint];
    return ost_mat4_multiply(&matrices[joint], &work->rest[joint].model);
}

static ost_transform joint_pose(const kinematics_work *work, const ost_mat4 *matrices,
                                int32_t joint)
{
    int32_t parent = work->skeleton->parents[joint];
    ost_mat4 unposed = work->rest[joint].local, inverse, basis = ost_mat4_identity();
    if (parent >= 0 && work->space != OST_SPACE_LOCAL) {
        ost_mat4 parent_model = without_skinning(work, matrices, parent);
        unposed = ost_mat4_multiply(&parent_model, &unposed);
    }
    ost_mat4 posed = without_skinning(work, matrices, joint);
    if (ost_mat4_invert(&unposed, &inverse))
        basis = ost_mat4_multiply(&inverse, &posed);
    return ost_mat4_decompose(&basis);
}

static void matrices_to_pose(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const kinematics_work *work = context;
    int32_t count = work->skeleton->count;
    for (int64_t first = begin * count; first < end * count; first += count) {
        for (int32_t j = 0; j < count; j++) {
            ost_transform found = joint_pose(work, work->input + first, j);
            work->poses->rotations[first + j] = found.rotation;
            work->poses->translations[first + j] = found.translation;
            work->poses->scales[first + j] = found.scale;
        }
    }
}

static void for_each_pose(kinematics_work *work, void (*body)(void *, int64_t, int64_t, int))
{
    int64_t grain = 1 + 4096 / (work->skeleton->count + 1);
    ost_loop_run(
        &(ost_loop){.body = body, .context = work, .count = work->poses->count, .grain = grain});
}

ost_status ost_check_poses(const ost_poses *poses, int32_t joint_count, ost_error *error)
{
    int64_t entries = (int64_t)poses->count * joint_count;
    OST_TRY(ost_check_rotations("rotations", poses->rotations, entries, error));
    OST_TRY(
        ost_check_finite("translations", (const double *)poses->translations, entries, 3, error));
    return ost_check_finite("scales", (const double *)poses->scales, entries, 3, error);
}

ost_status ost_matrices_from_poses(const ost_skeleton *skeleton, const ost_poses *poses,
                                   ost_space space, ost_mat4 *matrices, ost_memory *memory,
                                   ost_error *error)
{
    OST_TRY(ost_check_poses(poses, skeleton->count, error));
    kinematics_work work = {
        .skeleton = skeleton, .poses = poses, .space = space, .output = matrices};
    OST_TRY(find_rest_frames(&work, memory, error));
    for_each_pose(&work, pose_to_matrices);
    return OST_OK;
}

ost_status ost_poses_from_matrices(const ost_skeleton *skeleton, const ost_mat4 *matrices,
                                   ost_space space, const ost_poses *poses, ost_memory *memory,
                                   ost_error *error)
{
    int64_t entries = (int64_t)poses->count * skeleton->count;
    OST_TRY(ost_check_finite("matrices", (const double *)matrices, entries, 16, error));
    kinematics_work work = {
        .skeleton = skeleton, .poses = poses, .space = space, .input = matrices};
    OST_TRY(find_rest_frames(&work, memory, error));
    for_each_pose(&work, matrices_to_pose);
    return OST_OK;
}
