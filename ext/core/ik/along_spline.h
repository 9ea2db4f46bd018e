/* Spline IK: lays a chain along a spline, with its joints on the curve. */
#pragma once
#include "geom/spline.h"
#include "math/quat.h"

typedef struct {
    int32_t bone_count;
    /* In model space: each bone's head in the start pose, and then the last bone's tail. */
    const ost_vec3 *points;
    bool stretch; /* Scale all bones alike, so that the chain ends where the spline does. */
    double twist; /* The last bone's twist in radians, which grows evenly along the chain. */

    /* The caller owns these two outputs, which are in model space. */
    ost_vec3 *placed; /* The new `points`, which go straight on past the spline's end. */
    /* By bone: its rotation from the start pose, by parallel transport from the bone before, and
     * then its twist. */
    ost_quat *turns;
} ost_spline_fit;

OST_MUST_USE ost_status ost_fit_to_spline(const ost_spline_fit *fit, const ost_spline *spline,
                                          ost_error *error);
