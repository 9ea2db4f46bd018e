/* The inner loops of skinning, in single precision, on one block of vertices.
 *
 * Both methods blend a matrix G over the vertex's joints and apply it to (x, y, z, 1). For linear
 * skinning G is the skinning matrix M. For dual quaternions G maps a point p to the quaternion
 * (M p) q, where q is the rotation in M; the result is that blend times the inverse of the blended
 * q. With rigid matrices this is Kavan et al. 2008. With scale, it scales about the vertex itself,
 * as Blender does, and so needs no rest pose and no second pass. */
#pragma once
#include <stdint.h>
#include <string.h>

#include "base/cpu.h"

/* Quaternions here are stored xyzw, so that a point is the first three lanes either way. */
typedef struct {
    float columns[4][4]; /* The columns of the matrix G. */
    float rotation[4];   /* The rotation q. */
    /* Pads the entry to 128 bytes, so that G is one cache line, and an index takes one shift. */
    float padding[12];
} ost_palette_entry;

typedef struct {
    /* Entry -1 is the identity, for vertices that have no weight. */
    const ost_palette_entry *palette;
    int32_t joint_count, count, width;
    const int32_t *joints;
    const float *values;
    const float *points, *normals; /* (count, 3); `normals` may be NULL. */
    float *moved_points, *moved_normals;
} ost_skin_block;

/* A float with all exponent bits set is infinite or NaN, and adding one to such an exponent carries
 * into the sign bit. */
OST_INLINE bool ost_all_finite(const float *values, int32_t count)
{
    uint32_t carried = 0;
    for (int32_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        carried |= (bits & 0x7F800000U) + 0x00800000U;
    }
    return carried >> 31 == 0;
}

/* Whether the block's joints are in range, and its points and normals finite. The check is inline,
 * so that each kernel compiles it for its own instruction set. */
OST_INLINE bool ost_block_is_valid(const ost_skin_block *block)
{
    uint32_t negative = 0;
    for (int64_t i = 0; i < (int64_t)block->count * block->width; i++) {
        uint32_t joint = (uint32_t)block->joints[i];
        negative |= joint | ((uint32_t)block->joint_count - 1 - joint);
    }
    return negative >> 31 == 0 && ost_all_finite(block->points, 3 * block->count) &&
           (!block->normals || ost_all_finite(block->normals, 3 * block->count));
}

/* A kernel skins one block. If the block is not valid,
 * the kernel does nothing and returns false. */
typedef bool (*ost_skin_kernel)(const ost_skin_block *block);

bool ost_skin_linear(const ost_skin_block *block);
bool ost_skin_dual_quaternion(const ost_skin_block *block);

#if OST_X86
bool ost_skin_linear_avx2(const ost_skin_block *block);
bool ost_skin_dual_quaternion_avx2(const ost_skin_block *block);
#endif
