#include "ik/batch.h"

#include "base/check.h"
#include "math/rotations.h"

ost_status ost_ik_begin(const ost_ik_rig *rig, const ost_ik_batch *batch, ost_ik_chain *chain,
                        ost_memory *memory, ost_error *error)
{
    int64_t count = batch->poses.count, each = rig->effector_count;
    if (each == 0)
        return OST_REJECT(error, "there must be one effector or more");
    if (batch->positions)
        OST_TRY(ost_check_finite("positions", (const double *)batch->positions, count, 3 * each,
                                 error));
    if (batch->orientations)
        OST_TRY(ost_check_rotations("orientations", batch->orientations, count * each, error));
    if (batch->poles)
        OST_TRY(ost_check_finite("poles", (const double *)batch->poles, count, 3, error));
    OST_TRY(ost_check_poses(&batch->poses, rig->skeleton.count, error));
    return ost_ik_build_chain(rig, chain, memory, error);
}
