/* Bezier segments end to end, in space. The parameter runs from 0 to the count of segments. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "math/vec3.h"

enum { OST_SPLINE_STEPS = 32, OST_HIGHEST_SPLINE_ORDER = 32 };

/* What may be asked of a spline, besides a derivative, whose order is a number from 0 up. */
typedef enum {
    OST_QUERY_PARAMETER = -1, /* Asks for the parameter at an arc length. */
    OST_QUERY_NEAREST = -2,   /* Asks for the parameter nearest to a point. */
    OST_QUERY_TANGENT = -3,
    OST_QUERY_NORMAL = -4,
} ost_spline_query;

typedef struct {
    /* The caller sets these fields, and then calls ost_measure_spline. */
    int32_t segment_count, order;
    const ost_vec3 *points; /* By segment: its `order` control points. */

    /* The arrays below hold samples at `step_count` + 1 even steps of the parameter. */
    int64_t step_count;
    double *lengths; /* Arc lengths from the spline's start. */
    ost_vec3 *places, *tangents;
    /* The normals of a rotation-minimising frame, by double reflection (Wang et al. 2008), from an
     * arbitrary first normal. */
    ost_vec3 *normals;
} ost_spline;

OST_MUST_USE ost_status ost_measure_spline(ost_spline *spline, ost_memory *memory,
                                           ost_error *error);

/* The four functions below accept any parameter or arc length, and clamp it to the spline. */
ost_vec3 ost_spline_at(const ost_spline *spline, double t, int32_t derivative);
ost_vec3 ost_spline_tangent(const ost_spline *spline, double t);
ost_vec3 ost_spline_normal(const ost_spline *spline, double t);
double ost_spline_parameter(const ost_spline *spline, double length);

/* Returns the parameter of the spline's point nearest to `point`. */
double ost_spline_nearest(const ost_spline *spline, ost_vec3 point);
