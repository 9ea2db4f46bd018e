#include "bind.h"

bool bind_skinning(PyObject *args, ost_skinning *skinning)
{
    *skinning = (ost_skinning){.pose_count = BIND_ANY, .weights.vertex_count = BIND_ANY};
    int dual_quaternion, precise;
    PyObject *weights, *matrices, *points, *moved_points, *normals, *moved_normals;
    if (!PyArg_ParseTuple(args, "OOppOOOO", &weights, &matrices, &dual_quaternion, &precise,
                          &points, &moved_points, &normals, &moved_normals))
        return false;
    skinning->dual_quaternion = dual_quaternion;
    skinning->precise = precise;
    if (weights != Py_None && bind_weights(weights, &skinning->weights))
        skinning->matrices = bind_input(matrices, NPY_FLOAT64, &skinning->pose_count,
                                        16 * (int64_t)skinning->weights.joint_count);

    int type = precise ? NPY_FLOAT64 : NPY_FLOAT32;
    int32_t *count = &skinning->weights.vertex_count;
    skinning->points = bind_input(points, type, count, 3);
    skinning->moved_points =
        bind_output(moved_points, type, &skinning->pose_count, 3 * (int64_t)*count);
    if (normals != Py_None) {
        skinning->normals = bind_input(normals, NPY_FLOAT32, count, 3);
        skinning->moved_normals =
            bind_output(moved_normals, NPY_FLOAT32, &skinning->pose_count, 3 * (int64_t)*count);
    }
    return !PyErr_Occurred();
}

static PyObject *skin(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_skinning skinning;
    if (!bind_skinning(args, &skinning))
        return NULL;
    if (!skinning.matrices)
        return PyErr_Format(PyExc_TypeError, "there are no weights");
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_skin(&skinning, &call.memory, &call.error));
}

PyMethodDef bind_skin_functions[] = {
    {"skin", skin, METH_VARARGS, NULL},
    {0},
};
