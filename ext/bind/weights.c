#include "bind.h"

#include "weights/auto_weights.h"

static PyObject *tidy_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_weights given, tidy;
    if (!PyArg_ParseTuple(args, "O&O&", bind_weights, &given, bind_writable_weights, &tidy))
        return NULL;
    if (tidy.vertex_count != given.vertex_count)
        return PyErr_Format(PyExc_TypeError, "the tables differ in length");
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_tidy_weights(&given, &tidy, &call.memory, &call.error));
}

static PyObject *quantize_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_weights weights;
    unsigned short total;
    PyObject *steps;
    if (!PyArg_ParseTuple(args, "O&HO", bind_weights, &weights, &total, &steps))
        return NULL;
    int32_t *out = bind_output(steps, NPY_INT32, &weights.vertex_count, weights.width);
    if (!out)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_quantize_weights(&weights, total, out, &call.memory, &call.error));
}

static PyObject *solution_to_python(const ost_mesh *mesh, const ost_weights_solution *solution)
{
    const ost_weights *weights = &solution->weights;
    return Py_BuildValue(
        "NNNNNNd", bind_copy(weights->joints, NPY_INT32, mesh->vertex_count, weights->width),
        bind_copy(weights->values, NPY_FLOAT32, mesh->vertex_count, weights->width),
        bind_copy(solution->vertex_faults, NPY_UINT8, mesh->vertex_count, 0),
        bind_copy(solution->face_faults, NPY_UINT8, mesh->triangle_count, 0),
        bind_copy(solution->shell, NPY_INT32, mesh->vertex_count, 0),
        bind_copy(solution->rigid_joint, NPY_INT32, solution->shell_count, 0),
        solution->outside_distance);
}

static PyObject *auto_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_weights_problem problem;
    PyObject *listener;
    if (!PyArg_ParseTuple(args, "O&O&iO", bind_mesh, &problem.mesh, bind_skeleton,
                          &problem.skeleton, &problem.max_influences, &listener))
        return NULL;

    ost_weights_solution solution;
    bind_call call;
    bind_begin(&call, listener);
    ost_status status =
        ost_auto_weights(&problem, &solution, &call.progress, &call.memory, &call.error);
    PyObject *result =
        bind_resume(&call, status) ? solution_to_python(&problem.mesh, &solution) : NULL;
    ost_memory_release(&call.memory);
    return result;
}

PyMethodDef bind_weights_functions[] = {
    {"tidy_weights", tidy_weights, METH_VARARGS, NULL},
    {"quantize_weights", quantize_weights, METH_VARARGS, NULL},
    {"auto_weights", auto_weights, METH_VARARGS, NULL},
    {0},
};
