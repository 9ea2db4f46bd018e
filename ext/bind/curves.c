#include "bind.h"

#include <string.h>

#include "geom/bezier.h"
#include "ik/along_spline.h"

static const char SPLINE[] = "osteo.spline";

static PyObject *evaluate_bezier(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_bezier_query query = {.rows = BIND_ANY, .count = BIND_ANY};
    PyObject *points, *places, *values;
    if (!PyArg_ParseTuple(args, "Oii(ii)OO", &points, &query.columns, &query.dimension,
                          &query.derivatives[0], &query.derivatives[1], &places, &values))
        return NULL;
    query.points =
        bind_input(points, NPY_FLOAT64, &query.rows, (int64_t)query.columns * query.dimension);
    query.places = bind_input(places, NPY_FLOAT64, &query.count, 4);
    query.values = bind_output(values, NPY_FLOAT64, &query.count, query.dimension);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_evaluate_bezier(&query, &call.memory, &call.error));
}

/* Replaces a curve's control points by those of its part after `t`, by de Casteljau's algorithm. */
static PyObject *keep_bezier_after(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *object;
    int32_t order = BIND_ANY, dimension;
    ost_parameter at;
    if (!PyArg_ParseTuple(args, "Oidd", &object, &dimension, &at.t, &at.rest))
        return NULL;
    double *points = bind_output(object, NPY_FLOAT64, &order, dimension);
    if (points && order > 0)
        ost_casteljau(points, order, dimension, at, 0);
    return points ? Py_NewRef(Py_None) : NULL;
}

/* Returns a capsule for the spline, and the spline's length. */
static PyObject *build_spline(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_spline given = {.segment_count = BIND_ANY};
    PyObject *points;
    if (!PyArg_ParseTuple(args, "Oi", &points, &given.order))
        return NULL;
    given.points = bind_input(points, NPY_FLOAT64, &given.segment_count, 3 * (int64_t)given.order);
    if (!given.points)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    ost_spline *spline = OST_KEEP(&call.memory, ost_spline, 1);
    PyObject *result = NULL;
    if (bind_resume(&call, spline ? ost_measure_spline(&given, &call.memory, &call.error)
                                  : OST_NO_MEMORY) &&
        spline) {
        *spline = given;
        result = Py_BuildValue("Nd", bind_wrap(SPLINE, spline, &call.memory, points),
                               given.lengths[given.step_count]);
    }
    ost_memory_release(&call.memory);
    return result;
}

/* `query` is one of the OST_QUERY enumerators, or else the order of a derivative. */
static void query_spline(const ost_spline *spline, int query, const double *in, double *out)
{
    if (query == OST_QUERY_PARAMETER || query == OST_QUERY_NEAREST) {
        *out = query == OST_QUERY_PARAMETER
                   ? ost_spline_parameter(spline, *in)
                   : ost_spline_nearest(spline, (ost_vec3){in[0], in[1], in[2]});
        return;
    }
    ost_vec3 answer = query == OST_QUERY_TANGENT  ? ost_spline_tangent(spline, *in)
                      : query == OST_QUERY_NORMAL ? ost_spline_normal(spline, *in)
                                                  : ost_spline_at(spline, *in, query);
    memcpy(out, &answer, sizeof answer);
}

static PyObject *ask_spline(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule, *given, *answers;
    int query;
    if (!PyArg_ParseTuple(args, "OiOO", &capsule, &query, &given, &answers))
        return NULL;
    int32_t count = BIND_ANY;
    int64_t in_width = query == OST_QUERY_NEAREST ? 3 : 1,
            out_width = query == OST_QUERY_NEAREST || query == OST_QUERY_PARAMETER ? 1 : 3;
    const ost_spline *spline = bind_unwrap(SPLINE, capsule);
    const double *in = bind_input(given, NPY_FLOAT64, &count, in_width);
    double *out = bind_output(answers, NPY_FLOAT64, &count, out_width);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    for (int64_t i = 0; i < count; i++)
        query_spline(spline, query, in + i * in_width, out + i * out_width);
    return bind_end(&call, OST_OK);
}

static PyObject *fit_to_spline(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_spline_fit fit = {.bone_count = BIND_ANY};
    PyObject *capsule, *points, *placed, *turns;
    int stretch;
    if (!PyArg_ParseTuple(args, "OOpdOO", &capsule, &points, &stretch, &fit.twist, &placed, &turns))
        return NULL;
    const ost_spline *spline = bind_unwrap(SPLINE, capsule);
    fit.stretch = stretch;
    fit.turns = bind_output(turns, NPY_FLOAT64, &fit.bone_count, 4);
    int32_t count = fit.bone_count + 1;
    fit.points = bind_input(points, NPY_FLOAT64, &count, 3);
    fit.placed = bind_output(placed, NPY_FLOAT64, &count, 3);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_fit_to_spline(&fit, spline, &call.error));
}

PyMethodDef bind_curve_functions[] = {
    {"evaluate_bezier", evaluate_bezier, METH_VARARGS, NULL},
    {"keep_bezier_after", keep_bezier_after, METH_VARARGS, NULL},
    {"build_spline", build_spline, METH_VARARGS, NULL},
    {"ask_spline", ask_spline, METH_VARARGS, NULL},
    {"fit_to_spline", fit_to_spline, METH_VARARGS, NULL},
    {0},
};
