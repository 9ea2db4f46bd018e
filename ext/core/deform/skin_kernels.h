/* The inner loops of skinning, in single precision, on one block of vertices.
 *
 * Both methods blend a matrix G over the vertex's joints and apply it to (x, y, z, 1). For linear
 * skinning G is the skinning matrix M. For dual quaternions G maps a point p to the quaternion
 * (M p) q, where q is the rotation in M; the result is that blend times the inverse of the blended
 * q. With rigid matrices this is Kavan et al. 2008. With scale, it scales about the vertex itself,
 * as Blender does, and so needs no rest pose and no second pass. */
#pragma once
#include <stdint.h>

#include "base/cpu.h"

/* Quaternions here are stored xyzw, so that a point is the first three lanes either way. */
typedef struct {
    float columns[4][4]; /* G */
    float rotation[4];   /* q */
    float padding[4];    /* Keeps every entry on a 32-byte boundary. */
} ost_palette_entry;

typedef struct {
    /* Entry -1 is the identity, for vertices that have no weight. */
    const ost_palette_entry *palette;
    int32_t count, width;
    const int32_t *joints; /* All within the palette. */
    const float *values;
    const float *points, *normals; /* (count, 3); `normals` may be NULL. */
    float *moved_points, *moved_normals;
} ost_skin_block;

typedef void (*ost_skin_kernel)(const ost_skin_block *block);

void ost_skin_linear(const ost_skin_block *block);
void ost_skin_dual_quaternion(const ost_skin_block *block);

#if OST_X86
void ost_skin_linear_avx2(const ost_skin_block *block);
void ost_skin_dual_quaternion_avx2(const ost_skin_block *block);
#endif
