/* Bezier curves and surfaces of any degree and dimension, by de Casteljau's algorithm. */
#pragma once
#include "base/memory.h"
#include "base/status.h"

/* A parameter t is given together with `rest`, which is 1 - t. So an edge that two patches run
 * along in opposite directions can come out with the same bits from both. */
typedef struct {
    double t, rest;
} ost_parameter;

/* Evaluates a curve, or its `derivative`, at a parameter. `work` holds the `order` control points,
 * and is overwritten; the result is its first point. With `derivative` 0, `work` is left as the
 * control points of the part of the curve after the parameter. */
void ost_casteljau(double *work, int32_t order, int64_t dimension, ost_parameter at,
                   int32_t derivative);

/* A request to evaluate a tensor-product surface. A curve is a surface with one column. */
typedef struct {
    int32_t rows, columns, dimension;
    const double *points;
    int32_t derivatives[2];
    int32_t count;
    /* Two parameters for each value: down the rows, and along a row. */
    const ost_parameter *places;
    double *values; /* Caller-owned: (count, dimension). */
} ost_bezier_query;

OST_MUST_USE ost_status ost_evaluate_bezier(const ost_bezier_query *query, ost_memory *memory,
                                            ost_error *error);
