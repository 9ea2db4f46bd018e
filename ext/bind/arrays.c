#include "bind.h"

#include <stdarg.h>
#include <string.h>

static void *array_data(PyObject *object, int type, int32_t *rows, int64_t width, int flags)
{
    if (PyErr_Occurred())
        return NULL;
    PyArrayObject *array = (PyArrayObject *)object;
    bool usable = PyArray_Check(object) && PyArray_EquivTypenums(PyArray_TYPE(array), type) &&
                  PyArray_CHKFLAGS(array, flags) && PyArray_ISNOTSWAPPED(array) &&
                  PyArray_NDIM(array) > 0 && PyArray_DIM(array, 0) <= INT32_MAX / 4;
    if (usable && *rows == BIND_ANY)
        *rows = (int32_t)PyArray_DIM(array, 0);
    if (usable && PyArray_DIM(array, 0) == *rows && PyArray_SIZE(array) == *rows * width)
        return PyArray_DATA(array);
    PyErr_Format(PyExc_TypeError, "expected a contiguous array of type %d, with %d rows of %lld",
                 type, *rows, (long long)width);
    return NULL;
}

const void *bind_input(PyObject *object, int type, int32_t *rows, int64_t width)
{
    return array_data(object, type, rows, width, NPY_ARRAY_CARRAY_RO);
}

void *bind_output(PyObject *object, int type, int32_t *rows, int64_t width)
{
    return array_data(object, type, rows, width, NPY_ARRAY_CARRAY);
}

PyObject *bind_copy(const void *data, int type, int32_t rows, int32_t width)
{
    if (PyErr_Occurred())
        return NULL;
    npy_intp shape[2] = {rows, width};
    PyArrayObject *array = (PyArrayObject *)PyArray_SimpleNew(width ? 2 : 1, shape, type);
    if (array)
        memcpy(PyArray_DATA(array), data, (size_t)PyArray_NBYTES(array));
    return (PyObject *)array;
}

PyObject *bind_copy_weights(const ost_weights *table)
{
    return Py_BuildValue("NN",
                         bind_copy(table->joints, NPY_INT32, table->vertex_count, table->width),
                         bind_copy(table->values, NPY_FLOAT32, table->vertex_count, table->width));
}

bool bind_parse_tuple(PyObject *object, const char *format, ...)
{
    if (!PyTuple_Check(object)) {
        PyErr_SetString(PyExc_TypeError, "expected a tuple");
        return false;
    }
    va_list outputs;
    va_start(outputs, format);
    int parsed = PyArg_VaParse(object, format, outputs);
    va_end(outputs);
    return parsed != 0;
}

int bind_mesh(PyObject *object, void *mesh)
{
    PyObject *vertices, *triangles, *weld_ids;
    if (!bind_parse_tuple(object, "OOO", &vertices, &triangles, &weld_ids))
        return 0;
    ost_mesh *out = mesh;
    out->vertex_count = out->triangle_count = BIND_ANY;
    out->vertices = bind_input(vertices, NPY_FLOAT64, &out->vertex_count, 3);
    out->triangles = bind_input(triangles, NPY_INT32, &out->triangle_count, 3);
    out->weld_ids = bind_input(weld_ids, NPY_INT32, &out->vertex_count, 1);
    return !PyErr_Occurred();
}

int bind_skeleton(PyObject *object, void *skeleton)
{
    PyObject *parents, *heads, *tails, *orientations, *scales, *deform;
    int guessed;
    if (!bind_parse_tuple(object, "OOOOOOp", &parents, &heads, &tails, &orientations, &scales,
                          &deform, &guessed))
        return 0;
    ost_skeleton *out = skeleton;
    *out = (ost_skeleton){.count = BIND_ANY, .tails_are_guessed = guessed};
    out->parents = bind_input(parents, NPY_INT32, &out->count, 1);
    out->heads = bind_input(heads, NPY_FLOAT64, &out->count, 3);
    out->tails = bind_input(tails, NPY_FLOAT64, &out->count, 3);
    out->orientations = bind_input(orientations, NPY_FLOAT64, &out->count, 4);
    out->scales = bind_input(scales, NPY_FLOAT64, &out->count, 3);
    out->deform = bind_input(deform, NPY_BOOL, &out->count, 1);
    return !PyErr_Occurred();
}

static int convert_weights(PyObject *object, ost_weights *out, int flags)
{
    PyObject *joints, *values;
    if (!bind_parse_tuple(object, "OOii", &joints, &values, &out->width, &out->joint_count))
        return 0;
    if (out->width < 1 || out->joint_count < 0) {
        PyErr_SetString(PyExc_TypeError, "weights need a column and a count of joints");
        return 0;
    }
    out->vertex_count = BIND_ANY;
    out->joints = array_data(joints, NPY_INT32, &out->vertex_count, out->width, flags);
    out->values = array_data(values, NPY_FLOAT32, &out->vertex_count, out->width, flags);
    return !PyErr_Occurred();
}

int bind_weights(PyObject *object, void *weights)
{
    return convert_weights(object, weights, NPY_ARRAY_CARRAY_RO);
}

int bind_writable_weights(PyObject *object, void *weights)
{
    return convert_weights(object, weights, NPY_ARRAY_CARRAY);
}

bool bind_weights_fit(const ost_weights *table, int32_t vertex_count, int32_t joint_count)
{
    bool fits = table->vertex_count == vertex_count && table->joint_count == joint_count;
    if (!fits)
        PyErr_SetString(PyExc_TypeError, "the weights are for another mesh or skeleton");
    return fits;
}
