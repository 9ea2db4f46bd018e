#include "deform/skin_kernels.h"

#if OST_X86
#include <immintrin.h>
#include <stdbool.h>

typedef struct {
    __m256 xy, zt; /* Two columns each. */
    __m128 rotation;
} blend;

/* In every lane. */
OST_AVX2_INLINE __m128 dot(__m128 a, __m128 b)
{
    __m128 sum = _mm_mul_ps(a, b);
    sum = _mm_add_ps(sum, _mm_permute_ps(sum, _MM_SHUFFLE(2, 3, 0, 1)));
    return _mm_add_ps(sum, _mm_permute_ps(sum, _MM_SHUFFLE(1, 0, 3, 2)));
}

OST_AVX2_INLINE __m128 rolled(__m128 a)
{
    return _mm_permute_ps(a, _MM_SHUFFLE(3, 0, 2, 1));
}

OST_AVX2_INLINE __m128 cross(__m128 a, __m128 b)
{
    return rolled(_mm_sub_ps(_mm_mul_ps(a, rolled(b)), _mm_mul_ps(rolled(a), b)));
}

OST_AVX2_INLINE __m128 flip_if_negative(__m128 value, __m128 test)
{
    return _mm_xor_ps(value, _mm_and_ps(test, _mm_set1_ps(-0.0F)));
}

OST_AVX2_INLINE __m256 dots(__m256 a, __m256 b)
{
    __m256 sum = _mm256_mul_ps(a, b);
    sum = _mm256_add_ps(sum, _mm256_permute_ps(sum, _MM_SHUFFLE(2, 3, 0, 1)));
    return _mm256_add_ps(sum, _mm256_permute_ps(sum, _MM_SHUFFLE(1, 0, 3, 2)));
}

/* The vector part of each value times the inverse of its rotation. */
OST_AVX2_INLINE __m256 unturn_pair(__m256 value, __m256 rotation)
{
    enum { ROLL = _MM_SHUFFLE(3, 0, 2, 1) };
    __m256 sum = _mm256_fmsub_ps(rotation, _mm256_permute_ps(value, ROLL),
                                 _mm256_mul_ps(_mm256_permute_ps(rotation, ROLL), value));
    sum = _mm256_fmadd_ps(value, _mm256_permute_ps(rotation, 0xFF), _mm256_permute_ps(sum, ROLL));
    sum = _mm256_fnmadd_ps(rotation, _mm256_permute_ps(value, 0xFF), sum);
    return _mm256_div_ps(sum, dots(rotation, rotation));
}

OST_AVX2_INLINE __m128 unturn(__m128 value, __m128 rotation)
{
    return _mm256_castps256_ps128(
        unturn_pair(_mm256_set_m128(value, value), _mm256_set_m128(rotation, rotation)));
}

OST_AVX2_INLINE blend blend_joints(const ost_palette_entry *palette, const int32_t *joints,
                                   const float *values, int32_t width, bool dual)
{
    bool weighted = values[0] > 0;
    const ost_palette_entry *entry = &palette[weighted ? joints[0] : -1];
    __m128 first = _mm_loadu_ps(entry->rotation);
    __m256 weight = _mm256_set1_ps(weighted ? values[0] : 1);
    blend sum = {_mm256_mul_ps(weight, _mm256_loadu_ps(entry->columns[0])),
                 _mm256_mul_ps(weight, _mm256_loadu_ps(entry->columns[2])),
                 _mm_mul_ps(_mm256_castps256_ps128(weight), first)};
    for (int32_t i = 1; i < width; i++) {
        entry = &palette[joints[i]];
        weight = _mm256_set1_ps(values[i]);
        if (dual) {
            __m128 rotation = _mm_loadu_ps(entry->rotation);
            __m128 turned = flip_if_negative(_mm256_castps256_ps128(weight), dot(first, rotation));
            sum.rotation = _mm_fmadd_ps(turned, rotation, sum.rotation);
            weight = _mm256_broadcastss_ps(turned);
        }
        sum.xy = _mm256_fmadd_ps(weight, _mm256_loadu_ps(entry->columns[0]), sum.xy);
        sum.zt = _mm256_fmadd_ps(weight, _mm256_loadu_ps(entry->columns[2]), sum.zt);
    }
    return sum;
}

OST_AVX2_INLINE __m128 combine(__m128 x, __m128 y, __m128 z, const float factors[3], __m128 start)
{
    __m128 sum = _mm_fmadd_ps(x, _mm_set1_ps(factors[0]), _mm_mul_ps(z, _mm_set1_ps(factors[2])));
    return _mm_add_ps(sum, _mm_fmadd_ps(y, _mm_set1_ps(factors[1]), start));
}

/* By the inverse transpose, which the cofactors give up to length. */
OST_AVX2_INLINE __m128 move_normal(__m128 x, __m128 y, __m128 z, const float normal[3])
{
    __m128 first = cross(y, z), zero = _mm_setzero_ps();
    __m128 sum = combine(first, cross(z, x), cross(x, y), normal, zero);
    __m128 length = _mm_sqrt_ps(dot(sum, sum));
    sum = flip_if_negative(_mm_div_ps(sum, length), dot(first, x));
    return _mm_and_ps(sum, _mm_cmpgt_ps(length, zero));
}

OST_AVX2_INLINE void store(float *to, __m128 value)
{
    _mm_storel_pi((__m64 *)to, value);
    _mm_store_ss(to + 2, _mm_movehl_ps(value, value));
}

/* Written once, and specialised by its constant arguments. */
OST_AVX2_INLINE void skin_with_width(ost_skin_block block, int64_t begin, int64_t end,
                                     int32_t width, bool dual)
{
    for (int64_t v = begin; v < end; v++) {
        blend sum = blend_joints(block.palette, block.joints + v * width, block.values + v * width,
                                 width, dual);
        __m128 x = _mm256_castps256_ps128(sum.xy), y = _mm256_extractf128_ps(sum.xy, 1);
        __m128 z = _mm256_castps256_ps128(sum.zt), t = _mm256_extractf128_ps(sum.zt, 1);
        __m128 point = combine(x, y, z, block.points + 3 * v, t);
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
OST_AVX2_INLINE int count_used(const float *values)
{
    __m256 most = _mm256_loadu_ps(values), least = most, zero = _mm256_setzero_ps();
    for (int64_t i = 8; i < (int64_t)4 * GROUP; i += 8) {
        most = _mm256_max_ps(most, _mm256_loadu_ps(values + i));
        least = _mm256_min_ps(least, _mm256_loadu_ps(values + i));
    }
    int some = _mm256_movemask_ps(_mm256_cmp_ps(most, zero, _CMP_GT_OQ));
    int all = _mm256_movemask_ps(_mm256_cmp_ps(least, zero, _CMP_GT_OQ));
    return (all & 0x11) != 0x11 ? 0 : some & 0x88 ? 4 : some & 0x44 ? 3 : some & 0x22 ? 2 : 1;
}

/* The two halves add up to the matrix times the point. */
OST_AVX2_INLINE __m256 apply_in_halves(__m256 xy, __m256 zt, const float *point)
{
    __m256 both = _mm256_broadcast_ps((const __m128 *)point);
    __m256 first = _mm256_permutevar_ps(both, _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
    __m256 second = _mm256_blend_ps(_mm256_broadcast_ss(point + 2), _mm256_set1_ps(1), 0xF0);
    return _mm256_fmadd_ps(xy, first, _mm256_mul_ps(zt, second));
}

/* The sum of each one's halves, side by side. */
OST_AVX2_INLINE __m256 fold(__m256 a, __m256 b)
{
    return _mm256_add_ps(_mm256_blend_ps(a, b, 0xF0), _mm256_permute2f128_ps(a, b, 0x21));
}

OST_AVX2_INLINE void store_pair(float *to, __m256 pair)
{
    _mm_storeu_ps(to, _mm256_castps256_ps128(pair));
    _mm_storeu_ps(to + 3, _mm256_extractf128_ps(pair, 1));
}

/* The weights are of the vertex itself, or have been given their signs. */
OST_AVX2_INLINE __m256 blend_and_apply(const ost_skin_block *block, int64_t v, const float *weights,
                                       int used)
{
    __m256 xy = _mm256_setzero_ps(), zt = xy;
    for (int i = 0; i < used; i++) {
        const ost_palette_entry *entry = &block->palette[block->joints[4 * v + i]];
        __m256 weight = _mm256_broadcast_ss(weights + i);
        xy = _mm256_fmadd_ps(weight, _mm256_loadu_ps(entry->columns[0]), xy);
        zt = _mm256_fmadd_ps(weight, _mm256_loadu_ps(entry->columns[2]), zt);
    }
    return apply_in_halves(xy, zt, block->points + 3 * v);
}

/* Of two vertices. It also gives their weights the signs that bring the rotations together. */
OST_AVX2_INLINE __m256 blend_rotations(const ost_skin_block *block, int64_t v, int used,
                                       float weights[8])
{
    const int32_t *joints = block->joints + 4 * v;
    __m256 own[4], products[4];
    for (int i = 0; i < 4; i++) {
        own[i] = i < used ? _mm256_loadu2_m128(block->palette[joints[4 + i]].rotation,
                                               block->palette[joints[i]].rotation)
                          : _mm256_setzero_ps();
        products[i] = i > 0 && i < used ? _mm256_mul_ps(own[0], own[i]) : _mm256_setzero_ps();
    }
    if (used == 1) {
        _mm256_storeu_ps(weights, _mm256_loadu_ps(block->values + 4 * v));
        return _mm256_mul_ps(_mm256_permute_ps(_mm256_loadu_ps(weights), 0), own[0]);
    }
    __m256 later = used > 2 ? _mm256_hadd_ps(products[2], products[3]) : products[2];
    __m256 sums = _mm256_hadd_ps(_mm256_hadd_ps(products[0], products[1]), later);
    __m256 turned = _mm256_xor_ps(_mm256_loadu_ps(block->values + 4 * v),
                                  _mm256_and_ps(sums, _mm256_set1_ps(-0.0F)));
    _mm256_storeu_ps(weights, turned);
    __m256 sum = _mm256_setzero_ps();
    for (int i = 0; i < used; i++)
        sum = _mm256_fmadd_ps(_mm256_permutevar_ps(turned, _mm256_set1_epi32(i)), own[i], sum);
    return sum;
}

OST_AVX2_INLINE void skin_group(const ost_skin_block *block, int64_t first, int used, bool dual)
{
    float turned[4 * GROUP];
    __m256 rotations[GROUP / 2];
    for (int64_t i = 0; dual && i < GROUP; i += 2)
        rotations[i / 2] = blend_rotations(block, first + i, used, turned + 4 * i);
    const float *weights = dual ? turned : block->values + 4 * first;
    for (int64_t i = 0; i < GROUP; i += 2) {
        __m256 pair = fold(blend_and_apply(block, first + i, weights + 4 * i, used),
                           blend_and_apply(block, first + i + 1, weights + 4 * i + 4, used));
        store_pair(block->moved_points + 3 * (first + i),
                   dual ? unturn_pair(pair, rotations[i / 2]) : pair);
    }
}

/* Two cache lines of the next block, whose check would otherwise wait for them. There may be no
 * such block: a prefetch never faults. */
OST_AVX2_INLINE void fetch_ahead(const void *here, size_t bytes)
{
    for (size_t line = 0; line < 2; line++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        _mm_prefetch((const char *)((uintptr_t)here + bytes + 64 * line), _MM_HINT_T0);
}

OST_AVX2_INLINE void skin_by_groups(ost_skin_block block, bool dual)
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

OST_AVX2_INLINE bool skin(const ost_skin_block *block, bool dual)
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
