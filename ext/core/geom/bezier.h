/* Bezier curves and surfaces of any degree and dimension, by de Casteljau's steps. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

/* A parameter is given with 1 less it. So an edge that two patches run along in opposite ways
 * can come out with the same bits from both. */
typedef struct {
    double t, rest;
} ost_parameter;

/* `work` holds `order` points, and is overwritten; the result is its first point. With
 * `derivative` 0 it is left as the control points of the part after the parameter. */
void ost_casteljau(double *work, int32_t order, int64_t dimension, ost_parameter at,
                   int32_t derivative);

/* A curve is a surface with one column. */
typedef struct {
    int32_t rows, columns, dimension;
    const double *points;
    int32_t derivatives[2];
    int32_t count;
    const ost_parameter *places; /* Two for each: down the rows, and along them. */
    double *values;              /* Caller-owned: (count, dimension). */
} ost_bezier_query;

OST_MUST_USE ost_status ost_evaluate_bezier(const ost_bezier_query *query, ost_memory *memory,
                                            ost_error *error);
