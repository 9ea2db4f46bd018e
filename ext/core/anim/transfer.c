#include "anim/transfer.h"

#include "base/check.h"
#include "base/pool.h"

enum { GRAIN = 256 };

/* A skeleton's joints, parents first, and the rotation from each one's own axes to model space. */
typedef struct {
    int32_t *order;
    ost_quat *frames;
} hierarchy;

typedef struct {
    const ost_transfer *transfer;
    hierarchy source, target;
    ost_quat *out;
    ost_quat *scratch; /* By worker: each joint's rotation in model space, of both skeletons. */
} transfer_work;

/* Mirroring one or two axes changes a rotation as a half turn about the odd axis out does. */
static ost_quat frame_of(const ost_skeleton *skeleton, int32_t joint)
{
    ost_vec3 scale = skeleton->scales[joint];
    bool x = scale.x < 0, y = scale.y < 0, z = scale.z < 0;
    ost_quat half_turn = {x == y && y == z, x != y && y == z, y != z && z == x, z != x && x == y};
    return ost_quat_multiply(ost_quat_normalize(skeleton->orientations[joint]), half_turn);
}

static ost_status read_hierarchy(const ost_skeleton *skeleton, hierarchy *out, ost_memory *memory,
                                 ost_error *error)
{
    OST_TRY(ost_check_skeleton(skeleton, &out->order, memory, error));
    out->frames = OST_TEMP(memory, ost_quat, skeleton->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t joint = 0; joint < skeleton->count; joint++)
        out->frames[joint] = frame_of(skeleton, joint);
    return OST_OK;
}

static void pose_source(const transfer_work *work, const ost_quat *local, ost_quat *model)
{
    const ost_skeleton *skeleton = &work->transfer->source;
    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = work->source.order[i], parent = skeleton->parents[joint];
        ost_quat own = ost_quat_normalize(local[joint]);
        ost_vec3 axis =
            ost_quat_rotate(work->source.frames[joint], (ost_vec3){own.x, own.y, own.z});
        model[joint] = ost_quat_multiply(parent < 0 ? work->transfer->turn : model[parent],
                                         (ost_quat){own.w, axis.x, axis.y, axis.z});
    }
}

static ost_quat rotation_of(const ost_transfer *transfer, int32_t joint, const ost_quat *source,
                            const ost_vec3 *directions)
{
    ost_transfer_link link = transfer->links[joint];
    ost_quat rotation = source[link.first];
    if (link.second >= 0) {
        ost_vec3 between = ost_quat_to_vector(ost_quat_between(rotation, source[link.second]));
        rotation = ost_quat_multiply(
            ost_quat_from_vector(ost_scale(between, transfer->blends[joint])), rotation);
    }
    rotation = ost_quat_multiply(rotation, transfer->alignments[joint]);
    if (link.aim < 0 || !(ost_length(directions[link.aim]) > 0))
        return rotation;
    ost_vec3 bone = ost_normalize(ost_quat_rotate(rotation, transfer->bones[joint]));
    return ost_quat_multiply(ost_quat_arc(bone, ost_normalize(directions[link.aim])), rotation);
}

static void transfer_frames(void *context, int64_t begin, int64_t end, int worker)
{
    const transfer_work *work = context;
    const ost_transfer *transfer = work->transfer;
    int64_t sources = transfer->source.count, targets = transfer->target.count;
    ost_quat *source = work->scratch + worker * (sources + targets), *target = source + sources;
    for (int64_t frame = begin; frame < end; frame++) {
        ost_quat *local = work->out + frame * targets;
        pose_source(work, transfer->rotations + frame * sources, source);
        for (int64_t i = 0; i < targets; i++) {
            int32_t joint = work->target.order[i], parent = transfer->target.parents[joint];
            ost_quat above = parent < 0 ? ost_quat_identity() : target[parent];
            target[joint] = above;
            local[joint] = ost_quat_identity();
            if (transfer->links[joint].first < 0)
                continue;
            target[joint] = ost_quat_normalize(rotation_of(
                transfer, joint, source, transfer->directions + frame * transfer->aim_count));
            ost_quat own = ost_quat_multiply(ost_quat_conjugate(above), target[joint]);
            ost_vec3 axis = ost_quat_rotate(ost_quat_conjugate(work->target.frames[joint]),
                                            (ost_vec3){own.x, own.y, own.z});
            local[joint] = (ost_quat){own.w, axis.x, axis.y, axis.z};
        }
    }
}

static ost_status check_transfer(const ost_transfer *transfer, ost_error *error)
{
    int64_t joints = transfer->target.count, frames = transfer->frame_count;
    for (int32_t joint = 0; joint < joints; joint++) {
        ost_transfer_link link = transfer->links[joint];
        if (link.first >= transfer->source.count || link.second >= transfer->source.count ||
            link.aim >= transfer->aim_count)
            return OST_REJECT(error, "links[%d] names a joint or an aim that is not there", joint);
    }
    OST_TRY(ost_check_finite("turn", (const double *)&transfer->turn, 1, 4, error));
    OST_TRY(ost_check_finite("blends", transfer->blends, joints, 1, error));
    OST_TRY(ost_check_finite("alignments", (const double *)transfer->alignments, joints, 4, error));
    OST_TRY(ost_check_finite("bones", (const double *)transfer->bones, joints, 3, error));
    OST_TRY(ost_check_finite("directions", (const double *)transfer->directions,
                             frames * transfer->aim_count, 3, error));
    return ost_check_finite("rotations", (const double *)transfer->rotations,
                            frames * transfer->source.count, 4, error);
}

ost_status ost_transfer_rotations(const ost_transfer *transfer, ost_quat *out,
                                  ost_progress *progress, ost_memory *memory, ost_error *error)
{
    transfer_work work = {.transfer = transfer, .out = out};
    OST_TRY(read_hierarchy(&transfer->source, &work.source, memory, error));
    OST_TRY(read_hierarchy(&transfer->target, &work.target, memory, error));
    OST_TRY(check_transfer(transfer, error));
    int workers = ost_thread_count();
    work.scratch = OST_TEMP(memory, ost_quat,
                            (workers * ((int64_t)transfer->source.count + transfer->target.count)));
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_loop loop = {.body = transfer_frames, .context = &work, .count = transfer->frame_count};
    loop.grain = GRAIN;
    loop.worker_limit = workers;
    OST_TRY(ost_progress_stage(progress, 1));
    return ost_loop_run_with_progress(&loop, progress);
}
