/* Linear and dual-quaternion skinning of positions and normals. */
#pragma once
#include "geom/influences.h"
#include "math/mat4.h"

enum { OST_SPAN = 1024 };

/* Up to OST_SPAN vertices, from a multiple of that, and where their points and normals go. */
typedef struct {
    int64_t pose, first;
    int32_t count;
    void *points;
    float *normals;
} ost_span;

typedef struct {
    ost_weights weights;
    bool dual_quaternion;
    int32_t pose_count;
    const ost_mat4 *matrices; /* By pose, then by joint. */

    /* (vertices, 3) in, and (poses, vertices, 3) out. Points are float, or double if `precise`;
     * those are skinned relative to the mesh, so that distance from the origin costs no digits. */
    bool precise;
    const void *points;
    void *moved_points;
    const float *normals; /* May be NULL. They come out with length 1. */
    float *moved_normals;

    /* If set, it fills in each span just before that is skinned, in place of those above. */
    void (*fetch)(const void *context, const ost_span *span);
    const void *context;
} ost_skinning;

/* A vertex with no weight stays where it is. The output is unspecified on failure. */
OST_MUST_USE ost_status ost_skin(const ost_skinning *skinning, ost_memory *memory,
                                 ost_error *error);
