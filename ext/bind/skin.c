#include "bind.h"

#include "deform/skin.h"

static PyObject *skin(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_skinning job = {.pose_count = BIND_ANY};
    int dual_quaternion, precise;
    PyObject *matrices, *points, *moved_points, *normals, *moved_normals;
    if (!PyArg_ParseTuple(args, "O&OppOOOO", bind_weights, &job.weights, &matrices,
                          &dual_quaternion, &precise, &points, &moved_points, &normals,
                          &moved_normals))
        return NULL;
    job.dual_quaternion = dual_quaternion;
    job.precise = precise;

    int type = precise ? NPY_FLOAT64 : NPY_FLOAT32;
    int32_t *count = &job.weights.vertex_count;
    int64_t per_pose = 3 * (int64_t)*count;
    job.matrices =
        bind_input(matrices, NPY_FLOAT64, &job.pose_count, 16 * (int64_t)job.weights.joint_count);
    job.points = bind_input(points, type, count, 3);
    job.moved_points = bind_output(moved_points, type, &job.pose_count, per_pose);
    if (normals != Py_None) {
        job.normals = bind_input(normals, NPY_FLOAT32, count, 3);
        job.moved_normals = bind_output(moved_normals, NPY_FLOAT32, &job.pose_count, per_pose);
    }
    if (PyErr_Occurred())
        return NULL;

    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_skin(&job, &call.memory, &call.error));
}

PyMethodDef bind_skin_functions[] = {
    {"skin", skin, METH_VARARGS, NULL},
    {0},
};
