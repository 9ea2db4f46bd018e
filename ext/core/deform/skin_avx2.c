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

/* The vector part of value times the inverse of `rotation`. */
OST_AVX2_INLINE __m128 unturn(__m128 value, __m128 rotation)
{
    __m128 sum = _mm_fmadd_ps(value, _mm_permute_ps(rotation, 0xFF), cross(rotation, value));
    sum = _mm_fnmadd_ps(rotation, _mm_permute_ps(value, 0xFF), sum);
    return _mm_div_ps(sum, dot(rotation, rotation));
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
    __m128 sum = _mm_fmadd_ps(x, _mm_set1_ps(factors[0]), start);
    sum = _mm_fmadd_ps(y, _mm_set1_ps(factors[1]), sum);
    return _mm_fmadd_ps(z, _mm_set1_ps(factors[2]), sum);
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
OST_AVX2_INLINE void skin_with_width(ost_skin_block block, int32_t width, bool dual)
{
    for (int64_t v = 0; v < block.count; v++) {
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

OST_AVX2_INLINE void skin(const ost_skin_block *block, bool dual)
{
    if (block->width == 4)
        skin_with_width(*block, 4, dual);
    else
        skin_with_width(*block, block->width, dual);
}

OST_AVX2 void ost_skin_linear_avx2(const ost_skin_block *block)
{
    skin(block, false);
}

OST_AVX2 void ost_skin_dual_quaternion_avx2(const ost_skin_block *block)
{
    skin(block, true);
}
#endif
