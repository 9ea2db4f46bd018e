#include "bind.h"

#include "geom/nearest_points.h"
#include "geom/raycast.h"
#include "geom/symmetry.h"
#include "geom/triangulate.h"

static PyObject *check_mesh(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    if (!PyArg_ParseTuple(args, "O&", bind_mesh, &mesh))
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_check_mesh(&mesh, &call.error));
}

static PyObject *triangulate(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *vertices, *sizes, *corners, *triangles;
    if (!PyArg_ParseTuple(args, "OOOO", &vertices, &sizes, &corners, &triangles))
        return NULL;
    int32_t vertex_count = BIND_ANY;
    ost_polygons polygons = {.count = BIND_ANY, .corner_count = BIND_ANY};
    const ost_vec3 *points = bind_input(vertices, NPY_FLOAT64, &vertex_count, 3);
    polygons.sizes = bind_input(sizes, NPY_INT32, &polygons.count, 1);
    polygons.corners = bind_input(corners, NPY_INT32, &polygons.corner_count, 1);
    int32_t count = polygons.corner_count - 2 * polygons.count;
    count = count > 0 ? count : 0; /* The core rejects faces with fewer than three corners. */
    ost_triangle *out = bind_output(triangles, NPY_INT32, &count, 3);
    if (PyErr_Occurred())
        return NULL;

    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(
        &call, ost_triangulate(points, vertex_count, &polygons, out, &call.memory, &call.error));
}

static PyObject *cast_rays(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    PyObject *from, *to, *fractions, *normals;
    if (!PyArg_ParseTuple(args, "O&OOOO", bind_mesh, &mesh, &from, &to, &fractions, &normals))
        return NULL;
    ost_rays rays = {.count = BIND_ANY};
    rays.from = bind_input(from, NPY_FLOAT64, &rays.count, 3);
    rays.to = bind_input(to, NPY_FLOAT64, &rays.count, 3);
    rays.fractions = bind_output(fractions, NPY_FLOAT64, &rays.count, 1);
    rays.normals = bind_output(normals, NPY_FLOAT64, &rays.count, 3);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_cast_rays(&mesh, &rays, &call.memory, &call.error));
}

static PyObject *find_nodes(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    PyObject *out[2];
    if (!PyArg_ParseTuple(args, "O&OO", bind_mesh, &mesh, &out[0], &out[1]))
        return NULL;
    int32_t *nodes = bind_output(out[0], NPY_INT32, &mesh.vertex_count, 1);
    int32_t *shells = bind_output(out[1], NPY_INT32, &mesh.vertex_count, 1);
    if (!shells)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_find_nodes(&mesh, nodes, shells, &call.memory, &call.error));
}

static PyObject *find_images(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    PyObject *mirror, *out;
    if (!PyArg_ParseTuple(args, "O&OO", bind_mesh, &mesh, &mirror, &out))
        return NULL;
    const ost_plane *plane = bind_input(mirror, NPY_FLOAT64, &(int32_t){2}, 3);
    int32_t *images = bind_output(out, NPY_INT32, &mesh.vertex_count, 1);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_find_images(&mesh, *plane, images, &call.memory, &call.error));
}

static PyObject *measure_gaps(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    PyObject *given, *out;
    int32_t count = BIND_ANY;
    if (!PyArg_ParseTuple(args, "O&OO", bind_mesh, &mesh, &given, &out))
        return NULL;
    const ost_vec3 *points = bind_input(given, NPY_FLOAT64, &count, 3);
    double *gaps = bind_output(out, NPY_FLOAT64, &count, 1);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call,
                    ost_measure_distances(&mesh, points, count, gaps, &call.memory, &call.error));
}

static PyObject *find_nearest_points(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *given_cloud, *given_queries, *out;
    int32_t cloud_count = BIND_ANY, count = BIND_ANY;
    if (!PyArg_ParseTuple(args, "OOO", &given_cloud, &given_queries, &out))
        return NULL;
    const ost_vec3 *cloud = bind_input(given_cloud, NPY_FLOAT64, &cloud_count, 3);
    const ost_vec3 *queries = bind_input(given_queries, NPY_FLOAT64, &count, 3);
    int32_t *nearest = bind_output(out, NPY_INT32, &count, 1);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_find_nearest_points(cloud, cloud_count, queries, count, nearest,
                                                   &call.memory, &call.error));
}

PyMethodDef bind_mesh_functions[] = {
    {"find_nearest_points", find_nearest_points, METH_VARARGS, NULL},
    {"measure_gaps", measure_gaps, METH_VARARGS, NULL},
    {"check_mesh", check_mesh, METH_VARARGS, NULL},
    {"triangulate", triangulate, METH_VARARGS, NULL},
    {"cast_rays", cast_rays, METH_VARARGS, NULL},
    {"find_images", find_images, METH_VARARGS, NULL},
    {"find_nodes", find_nodes, METH_VARARGS, NULL},
    {0},
};
