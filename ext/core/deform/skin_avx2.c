/* Skinning with AVX2. Unlike other kernels it does not share a source with its portable form,
 * because it rests on x86's shuffles, which math/simd.h leaves out. */
#include "deform/skin_kernels.h"

#if OST_X86
#include <stdbool.h>

#include "math/simd_avx2.h"

typedef struct {
    f32x8 xy, zt; /* The blended matrix, two columns to a register. */
    f32x4 rotation;
} blend;

/* Returns the dot product of `a` and `b` in every lane. */
KERNEL f32x4 dot(f32x4 a, f32x4 b)
{
    f32x4 sum = f32x4_mul(a, b);
    sum = f32x4_add(sum, _mm_permute_ps(sum, _MM_SHUFFLE(2, 3, 0, 1)));
    return f32x4_add(sum, _mm_permute_ps(sum, _MM_SHUFFLE(1, 0, 3, 2)));
}

KERNEL f32x4 yzx(f32x4 a)
{
    return _mm_permute_ps(a, _MM_SHUFFLE(3, 0, 2, 1));
}

KERNEL f32x4 cross(f32x4 a, f32x4 b)
{
    return yzx(f32x4_sub(f32x4_mul(a, yzx(b)), f32x4_mul(yzx(a), b)));
}

KERNEL f32x4 flip_if_negative(f32x4 value, f32x4 test)
{
    return _mm_xor_ps(value, _mm_and_ps(test, f32x4_splat(-0.0F)));
}

KERNEL f32x8 dot_pair(f32x8 a, f32x8 b)
{
    f32x8 sum = f32x8_mul(a, b);
    sum = f32x8_add(sum, _mm256_permute_ps(sum, _MM_SHUFFLE(2, 3, 0, 1)));
    return f32x8_add(sum, _mm256_permute_ps(sum, _MM_SHUFFLE(1, 0, 3, 2)));
}

/* For two pairs of quaternions, returns the vector part
 * of `value` times the inverse of `rotation`. */
KERNEL f32x8 times_inverse_pair(f32x8 value, f32x8 rotation)
{
    enum { YZX = _MM_SHUFFLE(3, 0, 2, 1) };
    f32x8 sum = f32x8_fmsub(rotation, _mm256_permute_ps(value, YZX),
                            f32x8_mul(_mm256_permute_ps(rotation, YZX), value));
    sum = f32x8_fmadd(value, _mm256_permute_ps(rotation, 0xFF), _mm256_permute_ps(sum, YZX));
    sum = f32x8_fnmadd(rotation, _mm256_permute_ps(value, 0xFF), sum);
    return f32x8_div(sum, dot_pair(rotation, rotation));
}

KERNEL f32x4 times_inverse(f32x4 value, f32x4 rotation)
{
    return _mm256_castps256_ps128(
        times_inverse_pair(_mm256_set_m128(value, value), _mm256_set_m128(rotation, rotation)));
}

KERNEL blend blend_joints(const ost_palette_entry *palette, const int32_t *joints,
                          const float *values, int32_t width, bool dual)
{
    bool weighted = values[0] > 0;
    const ost_palette_entry *entry = &palette[weighted ? joints[0] : -1];
    f32x4 first = f32x4_load(entry->rotation);
    f32x8 weight = f32x8_splat(weighted ? values[0] : 1);
    blend sum = {f32x8_mul(weight, f32x8_load(entry->columns[0])),
                 f32x8_mul(weight, f32x8_load(entry->columns[2])),
                 f32x4_mul(_mm256_castps256_ps128(weight), first)};
    for (int32_t i = 1; i < width; i++) {
        entry = &palette[joints[i]];
        weight = f32x8_splat(values[i]);
        if (dual) {
            f32x4 rotation = f32x4_load(entry->rotation);
            f32x4 signed_weights =
                flip_if_negative(_mm256_castps256_ps128(weight), dot(first, rotation));
            sum.rotation = f32x4_fmadd(signed_weights, rotation, sum.rotation);
            weight = _mm256_broadcastss_ps(signed_weights);
        }
        sum.xy = f32x8_fmadd(weight, f32x8_load(entry->columns[0]), sum.xy);
        sum.zt = f32x8_fmadd(weight, f32x8_load(entry->columns[2]), sum.zt);
    }
    return sum;
}

KERNEL f32x4 combine(f32x4 x, f32x4 y, f32x4 z, const float factors[3], f32x4 start)
{
    f32x4 sum = f32x4_fmadd(x, f32x4_splat(factors[0]), f32x4_mul(z, f32x4_splat(factors[2])));
    return f32x4_add(sum, f32x4_fmadd(y, f32x4_splat(factors[1]), start));
}

/* Transforms a normal by the matrix's inverse transpose,
 * which is the cofactor matrix up to scale. */
KERNEL f32x4 transform_normal(f32x4 x, f32x4 y, f32x4 z, const float normal[3])
{
    f32x4 first = cross(y, z), zero = f32x4_splat(0);
    f32x4 sum = combine(first, cross(z, x), cross(x, y), normal, zero);
    f32x4 length = f32x4_sqrt(dot(sum, sum));
    sum = flip_if_negative(f32x4_div(sum, length), dot(first, x));
    return _mm_and_ps(sum, _mm_cmpgt_ps(length, zero));
}

KERNEL void store_xyz(float *to, f32x4 value)
{
    _mm_storel_pi((__m64 *)to, value);
    _mm_store_ss(to + 2, _mm_movehl_ps(value, value));
}

/* Skins vertices `begin` up to `end` one at a time. Inlining specialises the loop for a constant
 * `width` and `dual`. */
KERNEL void skin_with_width(ost_skin_block block, int64_t begin, int64_t end, int32_t width,
                            bool dual)
{
    for (int64_t v = begin; v < end; v++) {
        blend sum = blend_joints(block.palette, block.joints + v * width, block.values + v * width,
                                 width, dual);
        f32x4 x = _mm256_castps256_ps128(sum.xy), y = _mm256_extractf128_ps(sum.xy, 1);
        f32x4 z = _mm256_castps256_ps128(sum.zt), t = _mm256_extractf128_ps(sum.zt, 1);
        f32x4 point = combine(x, y, z, block.points + 3 * v, t);
        store_xyz(block.moved_points + 3 * v, dual ? times_inverse(point, sum.rotation) : point);
        if (!block.normals)
            continue;
        if (dual) {
            x = times_inverse(x, sum.rotation);
            y = times_inverse(y, sum.rotation);
            z = times_inverse(z, sum.rotation);
        }
        store_xyz(block.moved_normals + 3 * v, transform_normal(x, y, z, block.normals + 3 * v));
    }
}

/* The usual case, of four joints and no normals, goes by groups of vertices. Most vertices need
 * fewer than four joints, so a group blends only as many as its vertices use. A point is read and
 * written as four floats, so one more vertex must follow a group. Groups must round just as
 * skin_with_width does, or coincident vertices on a seam would part. */
enum { GROUP = 8 };

/* Returns the most joints that a vertex of the group uses, or 0 if some vertex has no weight. */
KERNEL int count_used(const float *values)
{
    f32x8 largest = f32x8_load(values), smallest = largest, zero = f32x8_splat(0);
    for (int64_t i = 8; i < (int64_t)4 * GROUP; i += 8) {
        largest = f32x8_max(largest, f32x8_load(values + i));
        smallest = f32x8_min(smallest, f32x8_load(values + i));
    }
    unsigned some = f32x8_lt_mask(zero, largest), all = f32x8_lt_mask(zero, smallest);
    return (all & 0x11) != 0x11 ? 0 : some & 0x88 ? 4 : some & 0x44 ? 3 : some & 0x22 ? 2 : 1;
}

/* Returns a register whose two halves add up to the matrix times the point. */
KERNEL f32x8 apply_in_halves(f32x8 xy, f32x8 zt, const float *point)
{
    f32x8 both = _mm256_broadcast_ps((const f32x4 *)point);
    f32x8 first = _mm256_permutevar_ps(both, _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
    f32x8 second = _mm256_blend_ps(_mm256_broadcast_ss(point + 2), f32x8_splat(1), 0xF0);
    return f32x8_fmadd(xy, first, f32x8_mul(zt, second));
}

/* Returns the sum of the halves of `a` in the low half, and that of `b` in the high half. */
KERNEL f32x8 add_halves(f32x8 a, f32x8 b)
{
    return f32x8_add(_mm256_blend_ps(a, b, 0xF0), _mm256_permute2f128_ps(a, b, 0x21));
}

KERNEL void store_pair(float *to, f32x8 pair)
{
    _mm_storeu_ps(to, _mm256_castps256_ps128(pair));
    _mm_storeu_ps(to + 3, _mm256_extractf128_ps(pair, 1));
}

/* Blends the matrices of vertex `v`, and applies the blend to its point, as apply_in_halves does.
 * For dual quaternions, `weights` have the signs from blend_rotations. */
KERNEL f32x8 blend_and_apply(const ost_skin_block *block, int64_t v, const float *weights, int used)
{
    f32x8 xy = f32x8_splat(0), zt = xy;
    for (int i = 0; i < used; i++) {
        const ost_palette_entry *entry = &block->palette[block->joints[4 * v + i]];
        f32x8 weight = _mm256_broadcast_ss(weights + i);
        xy = f32x8_fmadd(weight, f32x8_load(entry->columns[0]), xy);
        zt = f32x8_fmadd(weight, f32x8_load(entry->columns[2]), zt);
    }
    return apply_in_halves(xy, zt, block->points + 3 * v);
}

/* Blends the rotations of vertices `v` and `v` + 1. Also writes their `weights`, with the signs
 * that bring each rotation into the hemisphere of the vertex's first. */
KERNEL f32x8 blend_rotations(const ost_skin_block *block, int64_t v, int used, float weights[8])
{
    const int32_t *joints = block->joints + 4 * v;
    f32x8 rotations[4], products[4];
    for (int i = 0; i < 4; i++) {
        rotations[i] = i < used ? _mm256_loadu2_m128(block->palette[joints[4 + i]].rotation,
                                                     block->palette[joints[i]].rotation)
                                : f32x8_splat(0);
        products[i] = i > 0 && i < used ? f32x8_mul(rotations[0], rotations[i]) : f32x8_splat(0);
    }
    if (used == 1) {
        f32x8_store(weights, f32x8_load(block->values + 4 * v));
        return f32x8_mul(_mm256_permute_ps(f32x8_load(weights), 0), rotations[0]);
    }
    f32x8 later = used > 2 ? _mm256_hadd_ps(products[2], products[3]) : products[2];
    f32x8 sums = _mm256_hadd_ps(_mm256_hadd_ps(products[0], products[1]), later);
    f32x8 signed_weights =
        _mm256_xor_ps(f32x8_load(block->values + 4 * v), _mm256_and_ps(sums, f32x8_splat(-0.0F)));
    f32x8_store(weights, signed_weights);
    f32x8 sum = f32x8_splat(0);
    for (int i = 0; i < used; i++)
        sum = f32x8_fmadd(_mm256_permutevar_ps(signed_weights, _mm256_set1_epi32(i)), rotations[i],
                          sum);
    return sum;
}

KERNEL void skin_group(const ost_skin_block *block, int64_t first, int used, bool dual)
{
    float signed_weights[4 * GROUP];
    f32x8 rotations[GROUP / 2];
    for (int64_t i = 0; dual && i < GROUP; i += 2)
        rotations[i / 2] = blend_rotations(block, first + i, used, signed_weights + 4 * i);
    const float *weights = dual ? signed_weights : block->values + 4 * first;
    for (int64_t i = 0; i < GROUP; i += 2) {
        f32x8 pair = add_halves(blend_and_apply(block, first + i, weights + 4 * i, used),
                                blend_and_apply(block, first + i + 1, weights + 4 * i + 4, used));
        store_pair(block->moved_points + 3 * (first + i),
                   dual ? times_inverse_pair(pair, rotations[i / 2]) : pair);
    }
}

/* Prefetches two cache lines of the next block, whose check would otherwise wait for them. There
 * may be no next block, but a prefetch never faults. */
KERNEL void prefetch(const void *here, size_t bytes)
{
    for (size_t line = 0; line < 2; line++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        _mm_prefetch((const char *)((uintptr_t)here + bytes + 64 * line), _MM_HINT_T0);
}

KERNEL void skin_by_groups(ost_skin_block block, bool dual)
{
    int64_t v = 0;
    for (; !block.normals && v + GROUP < block.count; v += GROUP) {
        prefetch(block.joints + 4 * v, (size_t)block.count * 4 * sizeof *block.joints);
        prefetch(block.points + 3 * v, (size_t)block.count * 3 * sizeof *block.points);
        int used = count_used(block.values + 4 * v);
        if (used == 1)
            skin_group(&block, v, 1, dual);
        else if (used == 2)
            skin_group(&block, v, 2, dual);
        else if (used == 3)
            skin_group(&block, v, 3, dual);
        else if (used == 4)
            skin_group(&block, v, 4, dual);
        else
            skin_with_width(block, v, v + GROUP, 4, dual);
    }
    skin_with_width(block, v, block.count, 4, dual);
}

KERNEL bool skin(const ost_skin_block *block, bool dual)
{
    if (!ost_block_is_valid(block))
        return false;
    if (block->width == 4)
        skin_by_groups(*block, dual);
    else
        skin_with_width(*block, 0, block->count, block->width, dual);
    return true;
}

OST_AVX2 bool ost_skin_linear_avx2(const ost_skin_block *block)
{
    return skin(block, false);
}

OST_AVX2 bool ost_skin_dual_quaternion_avx2(const ost_skin_block *block)
{
    return skin(block, true);
}
#endif
