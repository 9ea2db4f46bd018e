/* Lays a chain along a spline, with its joints on the curve. */
#pragma once
#include "geom/spline.h"
#include "math/quat.h"

typedef struct {
    int32_t bone_count;
    const ost_vec3 *points; /* Each bone's head as it starts, and then the last one's tail. */
    bool stretch; /* Scale all bones alike, so that the chain ends where the spline does. */
    double twist; /* Of the last bone; each has an equal part more than the one before. */

    /* Caller-owned. */
    ost_vec3 *placed; /* Like `points`. Beyond the spline's end they go straight on. */
    ost_quat
        *turns; /* By bone, in model space. Each is the least from the turn of the one before. */
} ost_spline_fit;

OST_MUST_USE ost_status ost_fit_to_spline(const ost_spline_fit *fit, const ost_spline *spline,
                                          ost_error *error);
