#include "geom/skeleton.h"

#include "base/check.h"
#include "base/groups.h"
#include "math/rotations.h"

static ost_status check_frames(const ost_skeleton *skeleton, ost_error *error)
{
    int32_t count = skeleton->count;
    OST_TRY(ost_check_finite("heads", (const double *)skeleton->heads, count, 3, error));
    OST_TRY(ost_check_finite("tails", (const double *)skeleton->tails, count, 3, error));
    OST_TRY(ost_check_finite("scales", (const double *)skeleton->scales, count, 3, error));
    OST_TRY(ost_check_rotations("orientations", skeleton->orientations, count, error));
    for (int32_t j = 0; j < count; j++) {
        ost_mat4 rest = ost_rest_matrix(skeleton, j), inverse;
        if (!ost_mat4_invert(&rest, &inverse))
            return OST_REJECT(error, "scales[%d] holds a zero, so its rest pose has no inverse", j);
    }
    return OST_OK;
}

/* `joint` descends from no root, so its ancestors lead into a cycle. */
static ost_status reject_cycle(const ost_skeleton *skeleton, int32_t joint, ost_error *error)
{
    for (int32_t step = 0; step < skeleton->count; step++)
        joint = skeleton->parents[joint];
    return OST_REJECT(error,
                      "parents form a cycle: joint %d is its own ancestor, through parents[%d] = "
                      "%d; a root's parent must be -1",
                      joint, joint, skeleton->parents[joint]);
}

ost_status ost_check_skeleton(const ost_skeleton *skeleton, int32_t **order, ost_memory *memory,
                              ost_error *error)
{
    int32_t count = skeleton->count;
    OST_TRY(check_frames(skeleton, error));
    int32_t *stack = OST_TEMP(memory, int32_t, count);
    bool *reached = OST_TEMP(memory, bool, count);
    *order = OST_TEMP(memory, int32_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;

    int32_t size = 0, listed = 0;
    for (int32_t j = count - 1; j >= 0; j--) {
        int32_t parent = skeleton->parents[j];
        if (parent < -1 || parent >= count)
            return OST_REJECT(error,
                              "parents[%d] is %d, but there are %d joints; use -1 for a root", j,
                              parent, count);
        if (parent == -1)
            stack[size++] = j;
    }
    /* The joints are listed depth first, which also keeps each limb together. */
    ost_groups children;
    OST_TRY(ost_group_by_key(skeleton->parents, NULL, count, count, &children, memory));
    while (size > 0) {
        int32_t joint = (*order)[listed++] = stack[--size];
        reached[joint] = true;
        for (int32_t i = children.starts[joint + 1] - 1; i >= children.starts[joint]; i--)
            stack[size++] = children.items[i];
    }
    for (int32_t j = 0; j < count; j++) {
        if (!reached[j])
            return reject_cycle(skeleton, j, error);
    }
    return OST_OK;
}

ost_quat ost_orientation_without_roll(ost_vec3 head, ost_vec3 tail)
{
    ost_vec3 direction = ost_normalize(ost_sub(tail, head));
    double off_axis_squared = direction.x * direction.x + direction.z * direction.z;
    /* A bone along -Y has no unique shortest arc.
     * Within this angle of -Y, Blender rotates about Z. */
    if (direction.y < 0 && off_axis_squared < 2.5e-4 * 2.5e-4) {
        ost_quat tilt =
            ost_quat_normalize((ost_quat){1 - direction.y, -direction.z, 0, direction.x});
        return ost_quat_multiply(tilt, (ost_quat){0, 0, 0, 1});
    }
    return ost_quat_normalize((ost_quat){1 + direction.y, direction.z, 0, -direction.x});
}
