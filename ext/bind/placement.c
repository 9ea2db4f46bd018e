#include "bind.h"

#include "nn/point_transformer.h"
#include "placement/balls.h"
#include "placement/cloud.h"
#include "placement/curve_skeleton.h"
#include "placement/probes.h"

static const char PROXY[] = "osteo.proxy";

static int bind_proxy(PyObject *object, void *proxy)
{
    return (*(const ost_proxy **)proxy = bind_unwrap(PROXY, object)) != NULL;
}

/* Returns the length of an axis of `object`, or 0 if it is no array with that axis. */
static int32_t axis_length(PyObject *object, int axis)
{
    PyArrayObject *array = (PyArrayObject *)object;
    bool has_axis = PyArray_Check(object) && PyArray_NDIM(array) > axis;
    return has_axis && PyArray_DIM(array, axis) <= 1 << 16 ? (int32_t)PyArray_DIM(array, axis) : 0;
}

/* Takes (mesh, frame), and writes the frame's origin and unit into the four numbers of `frame`. */
static PyObject *build_proxy(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    PyObject *frame_object;
    if (!PyArg_ParseTuple(args, "O&O", bind_mesh, &mesh, &frame_object))
        return NULL;
    double *frame = bind_output(frame_object, NPY_FLOAT64, &(int32_t){4}, 1);
    if (!frame)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    ost_proxy *proxy = OST_KEEP(&call.memory, ost_proxy, 1);
    ost_status status =
        proxy ? ost_build_proxy(&mesh, proxy, &call.memory, &call.error) : OST_NO_MEMORY;
    if (status == OST_OK) {
        frame[0] = proxy->origin.x, frame[1] = proxy->origin.y, frame[2] = proxy->origin.z;
        frame[3] = proxy->unit;
    }
    return bind_end_with(&call, status, PROXY, proxy);
}

static PyObject *sample_cloud(PyObject *Py_UNUSED(module), PyObject *args)
{
    const ost_proxy *proxy;
    ost_cloud cloud = {.count = BIND_ANY};
    PyObject *centre_object, *points, *vertices;
    if (!PyArg_ParseTuple(args, "O&OdOO", bind_proxy, &proxy, &centre_object, &cloud.radius,
                          &points, &vertices))
        return NULL;
    const ost_vec3 *centre = bind_input(centre_object, NPY_FLOAT64, &(int32_t){3}, 1);
    cloud.points = bind_output(points, NPY_FLOAT32, &cloud.count, 6);
    cloud.vertices = bind_output(vertices, NPY_INT32, &cloud.count, 1);
    if (PyErr_Occurred())
        return NULL;
    cloud.centre = *centre;
    int32_t found;
    bind_call call;
    bind_begin(&call, NULL);
    bool made = bind_resume(&call, ost_sample_cloud(proxy, &cloud, &found, &call.memory));
    ost_memory_release(&call.memory);
    return made ? PyLong_FromLong(found) : NULL;
}

static PyObject *group_points(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *points_object, *members_object;
    if (!PyArg_ParseTuple(args, "OO", &points_object, &members_object))
        return NULL;
    int32_t count = BIND_ANY, patches = BIND_ANY, size = axis_length(members_object, 1);
    const ost_cloud_point *points = bind_input(points_object, NPY_FLOAT32, &count, 6);
    int32_t *members = bind_output(members_object, NPY_INT32, &patches, size);
    if (PyErr_Occurred())
        return NULL;
    if (size < 1 || size > count)
        return PyErr_Format(PyExc_TypeError, "a patch must have from 1 to %d points", count);
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_group_points(points, count, patches, size, members, &call.memory));
}

static PyObject *run_point_transformer(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *file, *points, *features, *outputs;
    if (!PyArg_ParseTuple(args, "OOOO", &file, &points, &features, &outputs))
        return NULL;
    ost_patch_batch batch = {.cloud_count = BIND_ANY,
                             .patch_count = axis_length(points, 1),
                             .patch_size = axis_length(points, 2),
                             .feature_count = axis_length(features, 2),
                             .output_count = axis_length(outputs, 2)};
    int32_t size = BIND_ANY, *clouds = &batch.cloud_count;
    int64_t patches = batch.patch_count;
    const uint8_t *bytes = bind_input(file, NPY_UINT8, &size, 1);
    batch.points =
        bind_input(points, NPY_FLOAT32, clouds, patches * batch.patch_size * OST_POINT_FEATURES);
    batch.features = bind_input(features, NPY_FLOAT32, clouds, patches * batch.feature_count);
    batch.outputs = bind_output(outputs, NPY_FLOAT32, clouds, patches * batch.output_count);
    if (PyErr_Occurred())
        return NULL;
    ost_parameters model;
    bind_call call;
    bind_begin(&call, NULL);
    ost_status status = ost_read_parameters(bytes, size, &model, &call.memory, &call.error);
    if (status == OST_OK)
        status = ost_run_point_transformer(&model, &batch, &call.memory, &call.error);
    return bind_end(&call, status);
}

static PyObject *measure_sections(PyObject *Py_UNUSED(module), PyObject *args)
{
    const ost_proxy *proxy;
    PyObject *points_object, *axes_object, *out;
    double reach;
    if (!PyArg_ParseTuple(args, "O&OOdO", bind_proxy, &proxy, &points_object, &axes_object, &reach,
                          &out))
        return NULL;
    int32_t count = BIND_ANY;
    const ost_vec3 *points = bind_input(points_object, NPY_FLOAT64, &count, 3);
    const ost_vec3 *axes = bind_input(axes_object, NPY_FLOAT64, &count, 3);
    ost_section *sections = bind_output(out, NPY_FLOAT64, &count, 5);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call,
                    ost_measure_sections(proxy, points, axes, count, reach, sections, &call.error));
}

static PyObject *project_points(PyObject *Py_UNUSED(module), PyObject *args)
{
    const ost_proxy *proxy;
    PyObject *points_object, *out;
    if (!PyArg_ParseTuple(args, "O&OO", bind_proxy, &proxy, &points_object, &out))
        return NULL;
    int32_t count = BIND_ANY;
    const ost_vec3 *points = bind_input(points_object, NPY_FLOAT64, &count, 3);
    ost_vec3 *nearest = bind_output(out, NPY_FLOAT64, &count, 3);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_project_points(proxy, points, count, nearest, &call.error));
}

static PyObject *trace_curve_skeleton(PyObject *Py_UNUSED(module), PyObject *args)
{
    const ost_proxy *proxy;
    PyObject *seeds, *result = NULL;
    ost_curve_skeleton tree = {.seed_count = BIND_ANY};
    if (!PyArg_ParseTuple(args, "O&Od", bind_proxy, &proxy, &seeds, &tree.shortest_branch))
        return NULL;
    tree.seeds = bind_input(seeds, NPY_FLOAT64, &tree.seed_count, 3);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    if (bind_resume(&call, ost_trace_curve_skeleton(proxy, &tree, &call.memory, &call.error)))
        result = Py_BuildValue("NNN", bind_copy(tree.points, NPY_FLOAT64, tree.count, 3),
                               bind_copy(tree.radii, NPY_FLOAT64, tree.count, 0),
                               bind_copy(tree.parents, NPY_INT32, tree.count, 0));
    ost_memory_release(&call.memory);
    return result;
}

static PyObject *find_balls(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    PyObject *centre_object, *result = NULL;
    double reach;
    if (!PyArg_ParseTuple(args, "O&Od", bind_mesh, &mesh, &centre_object, &reach))
        return NULL;
    const ost_vec3 *centre = bind_input(centre_object, NPY_FLOAT64, &(int32_t){3}, 1);
    if (!centre)
        return NULL;
    ost_ball *balls;
    int32_t count;
    bind_call call;
    bind_begin(&call, NULL);
    if (bind_resume(&call, ost_find_balls(&mesh, *centre, reach, &balls, &count, &call.memory,
                                          &call.error)))
        result = bind_copy(balls, NPY_FLOAT64, count, sizeof *balls / sizeof(double));
    ost_memory_release(&call.memory);
    return result;
}

PyMethodDef bind_placement_functions[] = {
    {"build_proxy", build_proxy, METH_VARARGS, NULL},
    {"sample_cloud", sample_cloud, METH_VARARGS, NULL},
    {"group_points", group_points, METH_VARARGS, NULL},
    {"run_point_transformer", run_point_transformer, METH_VARARGS, NULL},
    {"measure_sections", measure_sections, METH_VARARGS, NULL},
    {"project_points", project_points, METH_VARARGS, NULL},
    {"trace_curve_skeleton", trace_curve_skeleton, METH_VARARGS, NULL},
    {"find_balls", find_balls, METH_VARARGS, NULL},
    {0},
};
