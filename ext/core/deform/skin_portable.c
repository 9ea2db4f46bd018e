#include <math.h>
#include <stdbool.h>

#include "deform/skin_kernels.h"
#include "math/simd_portable.h"

typedef struct {
    f32x4 columns[4], rotation;
} blend;

static inline f32x4 add_scaled(f32x4 sum, const float value[4], float factor)
{
    return f32x4_fmadd(f32x4_splat(factor), f32x4_load(value), sum);
}

static inline float dot(const float a[4], const float b[4])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
}

static inline f32x4 cross(f32x4 left, f32x4 right)
{
    const float *a = left.lane, *b = right.lane;
    return (f32x4){
        {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0}};
}

/* Returns the vector part of the quaternion `value` times the inverse of `rotation`. */
static inline f32x4 times_inverse(f32x4 value, f32x4 rotation)
{
    f32x4 sum = add_scaled(cross(rotation, value), value.lane, rotation.lane[3]);
    sum = add_scaled(sum, rotation.lane, -value.lane[3]);
    return add_scaled(f32x4_splat(0), sum.lane, 1 / dot(rotation.lane, rotation.lane));
}

OST_INLINE blend blend_joints(const ost_skin_block *block, int64_t vertex, bool dual)
{
    const int32_t *joints = block->joints + vertex * block->width;
    const float *values = block->values + vertex * block->width;
    bool weighted = values[0] > 0;
    const ost_palette_entry *first = &block->palette[weighted ? joints[0] : -1];
    blend sum = {0};
    for (int32_t i = 0; i < block->width && (i == 0 || values[i] > 0); i++) {
        const ost_palette_entry *entry = i == 0 ? first : &block->palette[joints[i]];
        float weight = i == 0 && !weighted ? 1 : values[i];
        if (dual) {
            weight = copysignf(weight, dot(first->rotation, entry->rotation));
            sum.rotation = add_scaled(sum.rotation, entry->rotation, weight);
        }
        for (int c = 0; c < 4; c++)
            sum.columns[c] = add_scaled(sum.columns[c], entry->columns[c], weight);
    }
    return sum;
}

static inline void store_xyz(float *to, f32x4 value)
{
    for (int l = 0; l < 3; l++)
        to[l] = value.lane[l];
}

/* Transforms a normal by the matrix's inverse transpose,
 * which is the cofactor matrix up to scale. */
static inline f32x4 transform_normal(const f32x4 axes[3], const float normal[3])
{
    f32x4 first = cross(axes[1], axes[2]);
    f32x4 sum = add_scaled(f32x4_splat(0), first.lane, normal[0]);
    sum = add_scaled(sum, cross(axes[2], axes[0]).lane, normal[1]);
    sum = add_scaled(sum, cross(axes[0], axes[1]).lane, normal[2]);
    float length = sqrtf(dot(sum.lane, sum.lane));
    float factor = length > 0 ? copysignf(1 / length, dot(first.lane, axes[0].lane)) : 0;
    return add_scaled(f32x4_splat(0), sum.lane, factor);
}

OST_INLINE bool skin(const ost_skin_block *block, bool dual)
{
    if (!ost_block_is_valid(block))
        return false;
    for (int64_t v = 0; v < block->count; v++) {
        blend sum = blend_joints(block, v, dual);
        f32x4 point = sum.columns[3];
        for (int c = 0; c < 3; c++)
            point = add_scaled(point, sum.columns[c].lane, block->points[3 * v + c]);
        store_xyz(block->moved_points + 3 * v, dual ? times_inverse(point, sum.rotation) : point);
        if (!block->normals)
            continue;
        for (int c = 0; dual && c < 3; c++)
            sum.columns[c] = times_inverse(sum.columns[c], sum.rotation);
        store_xyz(block->moved_normals + 3 * v,
                  transform_normal(sum.columns, block->normals + 3 * v));
    }
    return true;
}

bool ost_skin_linear(const ost_skin_block *block)
{
    return skin(block, false);
}

bool ost_skin_dual_quaternion(const ost_skin_block *block)
{
    return skin(block, true);
}
