#include "deform/skin_kernels.h"

#if OST_X86
#include <stdbool.h>

#include "math/simd_avx2.h"

typedef struct {
    f32x8 xy, zt; /* Two columns each. */
    f32x4 rotation;
} blend;

/* In every lane. */
KERNEL f32x4 dot(f32x4 a, f32x4 b)
{
    f32x4 sum = f32x4_mul(a, b);
    sum = f32x4_add(sum, _mm_permute_ps(sum, _MM_SHUFFLE(2, 3, 0, 1)));
    return f32x4_add(sum, _mm_permute_ps(sum, _MM_SHUFFLE(1, 0, 3, 2)));
}

KERNEL f32x4 rolled(f32x4 a)
{
    return _mm_permute_ps(a, _MM_SHUFFLE(3, 0, 2, 1));
}

KERNEL f32x4 cross(f32x4 a, f32x4 b)
{
    return rolled(f32x4_sub(f32x4_mul(a, rolled(b)), f32x4_mul(rolled(a), b)));
}

KERNEL f32x4 flip_if_negative(f32x4 value, f32x4 test)
{
    return _mm_xor_ps(value, _mm_and_ps(test, f32x4_splat(-0.0F)));
}

KERNEL f32x8 dots(f32x8 a, f32x8 b)
{
    f32x8 sum = f32x8_mul(a, b);
    sum = f32x8_add(sum, _mm256_permute_ps(sum, _MM_SHUFFLE(2, 3, 0, 1)));
    return f32x8_add(sum, _mm256_permute_ps(sum, _MM_SHUFFLE(1, 0, 3, 2)));
}

/* The vector part of each value times the inverse of its rotation. */
KERNEL f32x8 unturn_pair(f32x8 value, f32x8 rotation)
{
    enum { ROLL = _MM_SHUFFLE(3, 0, 2, 1) };
    f32x8 sum = f32x8_fmsub(rotation, _mm256_permute_ps(value, ROLL),
                            f32x8_mul(_mm256_permute_ps(rotation, ROLL), value));
    sum = f32x8_fmadd(value, _mm256_permute_ps(rotation, 0xFF), _mm256_permute_ps(sum, ROLL));
    sum = f32x8_fnmadd(rotation, _mm256_permute_ps(value, 0xFF), sum);
    return f32x8_div(sum, dots(rotation, rotation));
}

KERNEL f32x4 unturn(f32x4 value, f32x4 rotation)
{
    return _mm256_castps256_ps128(
        unturn_pair(_mm256_set_m128(value, value), _mm256_set_m128(rotation, rotation)));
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
            f32x4 turned = flip_if_negative(_mm256_castps256_ps128(weight), dot(first, rotation));
            sum.rotation = f32x4_fmadd(turned, rotation, sum.rotation);
            weight = _mm256_broadcastss_ps(turned);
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

/* By the inverse transpose, which the cofactors give up to length. */
KERNEL f32x4 move_normal(f32x4 x, f32x4 y, f32x4 z, const float normal[3])
{
    f32x4 first = cross(y, z), zero = f32x4_splat(0);
    f32x4 sum = combine(first, cross(z, x), cross(x, y), normal, zero);
    f32x4 length = f32x4_sqrt(dot(sum, sum));
    sum = flip_if_negative(f32x4_div(sum, length), dot(first, x));
    return _mm_and_ps(sum, _mm_cmpgt_ps(length, zero));
}

KERNEL void store(float *to, f32x4 value)
{
    _mm_storel_pi((__m64 *)to, value);
    _mm_store_ss(to + 2, _mm_movehl_ps(value, value));
}

/* Written once, and specialised by its constant arguments. */
KERNEL void skin_with_width(ost_skin_block block, int64_t begin, int64_t end, int32_t width,
                            bool dual)
{
    for (int64_t v = begin; v < end; v++) {
        blend sum = blend_joints(block.palette, block.joints + v * width, block.values + v * width,
                                 width, dual);
        f32x4 x = _mm256_castps256_ps128(sum.xy), y = _mm256_extractf128_ps(sum.xy, 1);
        f32x4 z = _mm256_castps256_ps128(sum.zt), t = _mm256_extractf128_ps(sum.zt, 1);
        f32x4 point = combine(x, y, z, block.points + 3 * v, t);
        store(block.moved_points + 3 * v, dual ? unturn(point, sum.rotation) : point);
        if (!block.normals)
            continue;
        if (dual) {
            x = unturn(x, sum.rotation);
            y = unturn(y, sum.rotation);
            z = unturn(z, sum.rotation);
        }
        store(block.moved_normals + 3 * v, move_normal(x, y, z, block.normals + 3 * v));
    }
}

/* The usual case, of four joints and no normals, goes by groups of vertices. Most need fewer than
 * four, so each group pays only for as many as its own use. A point is read and written as four
 * floats, so one more vertex must follow. It rounds just as the general case does, or twins on a
 * seam would part. */
enum { GROUP = 8 };

/* 0 if one has no weight. */
KERNEL int count_used(const float *values)
{
    f32x8 most = f32x8_load(values), least = most, zero = f32x8_splat(0);
    for (int64_t i = 8; i < (int64_t)4 * GROUP; i += 8) {
        most = f32x8_max(most, f32x8_load(values + i));
        least = f32x8_min(least, f32x8_load(values + i));
    }
    unsigned some = f32x8_lt_mask(zero, most), all = f32x8_lt_mask(zero, least);
    return (all & 0x11) != 0x11 ? 0 : some & 0x88 ? 4 : some & 0x44 ? 3 : some & 0x22 ? 2 : 1;
}

/* The two halves add up to the matrix times the point. */
KERNEL f32x8 apply_in_halves(f32x8 xy, f32x8 zt, const float *point)
{
    f32x8 both = _mm256_broadcast_ps((const f32x4 *)point);
    f32x8 first = _mm256_permutevar_ps(both, _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
    f32x8 second = _mm256_blend_ps(_mm256_broadcast_ss(point + 2), f32x8_splat(1), 0xF0);
    return f32x8_fmadd(xy, first, f32x8_mul(zt, second));
}

/* The sum of each one's halves, side by side. */
KERNEL f32x8 fold(f32x8 a, f32x8 b)
{
    return f32x8_add(_mm256_blend_ps(a, b, 0xF0), _mm256_permute2f128_ps(a, b, 0x21));
}

KERNEL void store_pair(float *to, f32x8 pair)
{
    _mm_storeu_ps(to, _mm256_castps256_ps128(pair));
    _mm_storeu_ps(to + 3, _mm256_extractf128_ps(pair, 1));
}

/* The weights are of the vertex itself, or have been given their signs. */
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

/* Of two vertices. It also gives their weights the signs that bring the rotations together. */
KERNEL f32x8 blend_rotations(const ost_skin_block *block, int64_t v, int used, float weights[8])
{
    const int32_t *joints = block->joints + 4 * v;
    f32x8 own[4], products[4];
    for (int i = 0; i < 4; i++) {
        own[i] = i < used ? _mm256_loadu2_m128(block->palette[joints[4 + i]].rotation,
                                               block->palette[joints[i]].rotation)
                          : f32x8_splat(0);
        products[i] = i > 0 && i < used ? f32x8_mul(own[0], own[i]) : f32x8_splat(0);
    }
    if (used == 1) {
        f32x8_store(weights, f32x8_load(block->values + 4 * v));
        return f32x8_mul(_mm256_permute_ps(f32x8_load(weights), 0), own[0]);
    }
    f32x8 later = used > 2 ? _mm256_hadd_ps(products[2], products[3]) : products[2];
    f32x8 sums = _mm256_hadd_ps(_mm256_hadd_ps(products[0], products[1]), later);
    f32x8 turned =
        _mm256_xor_ps(f32x8_load(block->values + 4 * v), _mm256_and_ps(sums, f32x8_splat(-0.0F)));
    f32x8_store(weights, turned);
    f32x8 sum = f32x8_splat(0);
    for (int i = 0; i < used; i++)
        sum = f32x8_fmadd(_mm256_permutevar_ps(turned, _mm256_set1_epi32(i)), own[i], sum);
    return sum;
}

KERNEL void skin_group(const ost_skin_block *block, int64_t first, int used, bool dual)
{
    float turned[4 * GROUP];
    f32x8 rotations[GROUP / 2];
    for (int64_t i = 0; dual && i < GROUP; i += 2)
        rotations[i / 2] = blend_rotations(block, first + i, used, turned + 4 * i);
    const float *weights = dual ? turned : block->values + 4 * first;
    for (int64_t i = 0; i < GROUP; i += 2) {
        f32x8 pair = fold(blend_and_apply(block, first + i, weights + 4 * i, used),
                          blend_and_apply(block, first + i + 1, weights + 4 * i + 4, used));
        store_pair(block->moved_points + 3 * (first + i),
                   dual ? unturn_pair(pair, rotations[i / 2]) : pair);
    }
}

/* Two cache lines of the next block, whose check would otherwise wait for them. There may be no
 * such block: a prefetch never faults. */
KERNEL void fetch_ahead(const void *here, size_t bytes)
{
    for (size_t line = 0; line < 2; line++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        _mm_prefetch((const char *)((uintptr_t)here + bytes + 64 * line), _MM_HINT_T0);
}

KERNEL void skin_by_groups(ost_skin_block block, bool dual)
{
    int64_t v = 0;
    for (; !block.normals && v + GROUP < block.count; v += GROUP) {
        fetch_ahead(block.joints + 4 * v, (size_t)block.count * 4 * sizeof *block.joints);
        fetch_ahead(block.points + 3 * v, (size_t)block.count * 3 * sizeof *block.points);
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
    if (!ost_block_is_sound(block))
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
