#include "bind.h"

#include "deform/shapes.h"
#include "deform/wrap.h"

static const char SHAPES[] = "osteo.shapes", WRAP[] = "osteo.wrap";

static PyObject *build_shapes(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_sparse_shapes given = {.shape_count = BIND_ANY, .entry_count = BIND_ANY};
    PyObject *counts, *vertices, *deltas;
    if (!PyArg_ParseTuple(args, "iOOO", &given.vertex_count, &counts, &vertices, &deltas))
        return NULL;
    given.counts = bind_input(counts, NPY_INT32, &given.shape_count, 1);
    given.vertices = bind_input(vertices, NPY_INT32, &given.entry_count, 1);
    given.deltas = bind_input(deltas, NPY_FLOAT32, &given.entry_count, 3);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    ost_shapes *shapes = OST_KEEP(&call.memory, ost_shapes, 1);
    return bind_end_with(
        &call, shapes ? ost_build_shapes(&given, shapes, &call.memory, &call.error) : OST_NO_MEMORY,
        SHAPES, shapes);
}

static PyObject *morph(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_morphing morphing = {0};
    PyObject *of_points, *of_normals, *amounts, *skinning;
    if (!PyArg_ParseTuple(args, "OOOO!", &of_points, &of_normals, &amounts, &PyTuple_Type,
                          &skinning))
        return NULL;
    morphing.of_points = bind_unwrap(SHAPES, of_points);
    if (morphing.of_points && of_normals != Py_None)
        morphing.of_normals = bind_unwrap(SHAPES, of_normals);
    if (!morphing.of_points || PyErr_Occurred() || !bind_skinning(skinning, &morphing.skinning))
        return NULL;
    const ost_shapes *first = morphing.of_points,
                     *second = morphing.of_normals ? morphing.of_normals : first;
    if (first->vertex_count != morphing.skinning.weights.vertex_count ||
        second->vertex_count != first->vertex_count || second->shape_count != first->shape_count)
        return PyErr_Format(PyExc_TypeError, "the shapes do not fit");
    morphing.amounts =
        bind_input(amounts, NPY_FLOAT64, &morphing.skinning.pose_count, first->shape_count);
    if (!morphing.amounts)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_morph(&morphing, &call.memory, &call.error));
}

/* Returns a capsule for the wrap, and the least distance between the meshes. */
static PyObject *build_wrap(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh source, target;
    PyObject *listener;
    if (!PyArg_ParseTuple(args, "O&O&O", bind_mesh, &source, bind_mesh, &target, &listener))
        return NULL;
    bind_call call;
    bind_begin(&call, listener);
    ost_wrap *wrap = OST_KEEP(&call.memory, ost_wrap, 1);
    ost_status status =
        wrap ? ost_build_wrap(&source, &target, wrap, &call.progress, &call.memory, &call.error)
             : OST_NO_MEMORY;
    double gap = wrap ? wrap->least_gap : 0;
    return Py_BuildValue("Nd", bind_end_with(&call, status, WRAP, wrap), gap);
}

static PyObject *carry_by_wrap(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule, *given, *transferred;
    if (!PyArg_ParseTuple(args, "OOO", &capsule, &given, &transferred))
        return NULL;
    const ost_wrap *wrap = bind_unwrap(WRAP, capsule);
    if (!wrap)
        return NULL;
    int32_t sources = wrap->source_vertices, targets = wrap->target_vertices;
    const ost_vec3 *displacements = bind_input(given, NPY_FLOAT64, &sources, 3);
    ost_vec3 *out = bind_output(transferred, NPY_FLOAT64, &targets, 3);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_apply_wrap(wrap, displacements, out, &call.memory, &call.error));
}

PyMethodDef bind_shape_functions[] = {
    {"build_shapes", build_shapes, METH_VARARGS, NULL},
    {"morph", morph, METH_VARARGS, NULL},
    {"build_wrap", build_wrap, METH_VARARGS, NULL},
    {"carry_by_wrap", carry_by_wrap, METH_VARARGS, NULL},
    {0},
};
