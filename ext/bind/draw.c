#include "bind.h"

#include "draw/raster.h"

static PyObject *draw_mesh(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    ost_picture picture = {.height = BIND_ANY};
    PyObject *colours, *pixels;
    if (!PyArg_ParseTuple(args, "O&OOi", bind_mesh, &mesh, &colours, &pixels, &picture.width))
        return NULL;
    const ost_vec3 *paint = bind_input(colours, NPY_FLOAT64, &mesh.vertex_count, 3);
    picture.pixels = bind_output(pixels, NPY_UINT8, &picture.height, 3 * (int64_t)picture.width);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_draw_mesh(&mesh, paint, &picture, &call.memory, &call.error));
}

PyMethodDef bind_draw_functions[] = {
    {"draw_mesh", draw_mesh, METH_VARARGS, NULL},
    {0},
};
