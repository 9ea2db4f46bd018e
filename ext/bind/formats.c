#include "bind.h"

#include "formats/corners.h"
#include "formats/obj.h"

static PyObject *copy_obj(const ost_obj *obj)
{
    PyObject *tables[OST_OBJ_TABLES], *corners[OST_OBJ_TABLES];
    for (int t = 0; t < OST_OBJ_TABLES; t++) {
        tables[t] = bind_copy(obj->tables[t], NPY_FLOAT64, obj->row_counts[t], ost_obj_width(t));
        corners[t] = bind_copy(obj->corners[t], NPY_INT32, obj->corner_count, 0);
    }
    int32_t colour_count = obj->coloured ? obj->row_counts[OST_OBJ_POSITION] : 0;
    return Py_BuildValue("(NNNN)(NNN)NN", tables[0], tables[1], tables[2],
                         bind_copy(obj->colours, NPY_FLOAT64, colour_count, 3), corners[0],
                         corners[1], corners[2],
                         bind_copy(obj->sizes, NPY_INT32, obj->face_count, 0),
                         bind_copy(obj->labels, NPY_INT64, obj->label_count, 3));
}

static PyObject *read_obj(PyObject *Py_UNUSED(module), PyObject *args)
{
    /* The text is read twice with the GIL released, so it must be bytes, which cannot change. */
    PyObject *bytes;
    if (!PyArg_ParseTuple(args, "S", &bytes))
        return NULL;
    const uint8_t *begin = (const uint8_t *)PyBytes_AsString(bytes);
    ost_text text = {begin, begin + PyBytes_Size(bytes)};
    ost_obj obj;
    bind_call call;
    bind_begin(&call, NULL);
    ost_status status = ost_read_obj(text, &obj, &call.memory, &call.error);
    PyObject *result = bind_resume(&call, status) ? copy_obj(&obj) : NULL;
    ost_memory_release(&call.memory);
    return result;
}

static PyObject *merge_corners(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *keys, *out;
    if (!PyArg_ParseTuple(args, "OO", &keys, &out))
        return NULL;
    ost_corner_keys corners = {.count = BIND_ANY, .key_count = BIND_ANY};
    int32_t *vertices = bind_output(out, NPY_INT32, &corners.count, 1);
    corners.keys = bind_input(keys, NPY_INT32, &corners.key_count, corners.count);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_merge_corners(&corners, vertices, &call.memory, &call.error));
}

PyMethodDef bind_format_functions[] = {
    {"read_obj", read_obj, METH_VARARGS, NULL},
    {"merge_corners", merge_corners, METH_VARARGS, NULL},
    {0},
};
