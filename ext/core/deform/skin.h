/* Linear blend skinning and dual-quaternion skinning (Kavan et al.
 * 2008) of positions and normals. */
#pragma once
#include "geom/influences.h"
#include "math/mat4.h"

enum { OST_SPAN = 1024 };

/* A run of up to OST_SPAN vertices of one pose, with buffers for their points and normals. `first`
 * is a multiple of OST_SPAN. */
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

    /* The inputs are (vertices, 3), and the outputs (poses, vertices, 3). Points are floats, or
     * doubles if `precise`. Doubles are skinned relative to a vertex of the mesh, so that distance
     * from the origin costs no digits. */
    bool precise;
    const void *points;
    void *moved_points;
    const float *normals; /* May be NULL. The moved normals have length 1. */
    float *moved_normals;

    /* If set, `fetch` fills in each span's points and normals just before the span is skinned, in
     * place of `points` and `normals`. */
    void (*fetch)(const void *context, const ost_span *span);
    const void *context;
} ost_skinning;

/* Skins every pose. A vertex with no weight stays where it is.
 * The output is unspecified on failure. */
OST_MUST_USE ost_status ost_skin(const ost_skinning *skinning, ost_memory *memory,
                                 ost_error *error);
