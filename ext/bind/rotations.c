#include "bind.h"

#include "math/rotations.h"

static int bind_form(PyObject *object, void *array)
{
    int form, first, second;
    if (!bind_parse_tuple(object, "iii", &form, &first, &second))
        return 0;
    bool known = form >= OST_FORM_EULER && form <= OST_FORM_MATRIX;
    if (!known || first < 0 || first > 2 || second < 0 || second > 2 || first == second) {
        PyErr_SetString(PyExc_TypeError, "no such form of rotation");
        return 0;
    }
    *(ost_rotation_array *)array =
        (ost_rotation_array){(ost_rotation_form)form, {first, second, 3 - first - second}, 0, NULL};
    return 1;
}

static PyObject *to_quaternions(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_rotation_array given;
    PyObject *values, *quaternions;
    if (!PyArg_ParseTuple(args, "O&OO", bind_form, &given, &values, &quaternions))
        return NULL;
    int32_t count = BIND_ANY;
    given.values = (double *)bind_input(values, NPY_FLOAT64, &count, ost_form_width(given.form));
    ost_quat *out = bind_output(quaternions, NPY_FLOAT64, &count, 4);
    if (PyErr_Occurred())
        return NULL;
    given.count = count;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_rotations_to_quats(&given, out, &call.error));
}

static PyObject *from_quaternions(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_rotation_array wanted;
    PyObject *quaternions, *values;
    if (!PyArg_ParseTuple(args, "O&OO", bind_form, &wanted, &quaternions, &values))
        return NULL;
    int32_t count = BIND_ANY;
    const ost_quat *given = bind_input(quaternions, NPY_FLOAT64, &count, 4);
    wanted.values = bind_output(values, NPY_FLOAT64, &count, ost_form_width(wanted.form));
    if (PyErr_Occurred())
        return NULL;
    wanted.count = count;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_rotations_from_quats(given, &wanted, &call.error));
}

static PyObject *multiply_rotations(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *left, *right, *products;
    if (!PyArg_ParseTuple(args, "OOO", &left, &right, &products))
        return NULL;
    int32_t count = BIND_ANY;
    const ost_quat *a = bind_input(left, NPY_FLOAT64, &count, 4);
    const ost_quat *b = bind_input(right, NPY_FLOAT64, &count, 4);
    ost_quat *out = bind_output(products, NPY_FLOAT64, &count, 4);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_multiply_rotations(a, b, count, out, &call.error));
}

PyMethodDef bind_rotation_functions[] = {
    {"to_quaternions", to_quaternions, METH_VARARGS, NULL},
    {"from_quaternions", from_quaternions, METH_VARARGS, NULL},
    {"multiply_rotations", multiply_rotations, METH_VARARGS, NULL},
    {0},
};
