#include "bind.h"

#include "weights/edit/edit.h"
#include "weights/edit/inspect.h"
#include "weights/edit/motion.h"

int bind_edit(PyObject *object, void *edit)
{
    ost_edit *out = edit;
    PyObject *locked, *chosen;
    if (!bind_parse_tuple(object, "O&OOiO&", bind_weights, &out->weights, &locked, &chosen,
                          &out->limit, bind_writable_weights, &out->result))
        return 0;
    out->lock_rows = NULL;
    out->locked = bind_input(locked, NPY_BOOL, &out->weights.joint_count, 1);
    out->chosen = bind_input(chosen, NPY_BOOL, &out->weights.vertex_count, 1);
    if (!PyErr_Occurred() && out->limit < 1)
        PyErr_SetString(PyExc_TypeError, "the limit must be positive");
    return !PyErr_Occurred() &&
           bind_weights_fit(&out->result, out->weights.vertex_count, out->weights.joint_count);
}

static PyObject *smooth_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_edit edit;
    ost_mesh mesh;
    double radius;
    PyObject *listener;
    if (!PyArg_ParseTuple(args, "O&O&dO", bind_edit, &edit, bind_mesh, &mesh, &radius, &listener) ||
        !bind_weights_fit(&edit.weights, mesh.vertex_count, edit.weights.joint_count))
        return NULL;
    bind_call call;
    bind_begin(&call, listener);
    return bind_end(
        &call, ost_smooth_weights(&edit, &mesh, radius, &call.progress, &call.memory, &call.error));
}

static PyObject *mirror_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_edit edit;
    ost_mesh mesh;
    ost_mirroring mirroring;
    PyObject *mirror, *images, *unpaired;
    if (!PyArg_ParseTuple(args, "O&O&OOiO", bind_edit, &edit, bind_mesh, &mesh, &mirror, &images,
                          &mirroring.source, &unpaired))
        return NULL;
    const ost_plane *plane = bind_input(mirror, NPY_FLOAT64, &(int32_t){2}, 3);
    mirroring.images = bind_input(images, NPY_INT32, &edit.weights.joint_count, 1);
    mirroring.unpaired = bind_output(unpaired, NPY_BOOL, &mesh.vertex_count, 1);
    if (PyErr_Occurred() ||
        !bind_weights_fit(&edit.weights, mesh.vertex_count, edit.weights.joint_count))
        return NULL;
    mirroring.plane = *plane;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_mirror_weights(&edit, &mesh, &mirroring, &call.memory, &call.error));
}

static PyObject *limit_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_edit edit;
    ost_mesh mesh;
    ost_skeleton skeleton;
    PyObject *listener;
    if (!PyArg_ParseTuple(args, "O&O&O&O", bind_edit, &edit, bind_mesh, &mesh, bind_skeleton,
                          &skeleton, &listener) ||
        !bind_weights_fit(&edit.weights, mesh.vertex_count, skeleton.count))
        return NULL;
    bind_call call;
    bind_begin(&call, listener);
    return bind_end(&call, ost_limit_weights(&edit, &mesh, &skeleton, &call.progress, &call.memory,
                                             &call.error));
}

static PyObject *prune_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_edit edit;
    double threshold;
    if (!PyArg_ParseTuple(args, "O&d", bind_edit, &edit, &threshold))
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_prune_weights(&edit, threshold, &call.memory, &call.error));
}

static PyObject *round_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_edit edit;
    unsigned short total;
    if (!PyArg_ParseTuple(args, "O&H", bind_edit, &edit, &total))
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_round_weights(&edit, total, &call.memory, &call.error));
}

static PyObject *normalize_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_edit edit;
    if (!PyArg_ParseTuple(args, "O&", bind_edit, &edit))
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_normalize_weights(&edit, &call.memory, &call.error));
}

static PyObject *inspect(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    ost_weights weights;
    ost_skeleton skeleton;
    if (!PyArg_ParseTuple(args, "O&O&O&", bind_mesh, &mesh, bind_weights, &weights, bind_skeleton,
                          &skeleton) ||
        !bind_weights_fit(&weights, mesh.vertex_count, skeleton.count))
        return NULL;
    ost_inspection found;
    PyObject *result = NULL;
    bind_call call;
    bind_begin(&call, NULL);
    if (bind_resume(&call,
                    ost_inspect(&mesh, &weights, &skeleton, &found, &call.memory, &call.error)))
        result =
            Py_BuildValue("NNNdd", bind_copy(found.vertex_faults, NPY_UINT8, mesh.vertex_count, 0),
                          bind_copy(found.face_faults, NPY_UINT8, mesh.triangle_count, 0),
                          bind_copy(found.stray_joints, NPY_BOOL, skeleton.count, 0), found.paired,
                          found.evenness);
    ost_memory_release(&call.memory);
    return result;
}

static PyObject *check_motion(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_mesh mesh;
    ost_weights weights;
    ost_skeleton skeleton;
    ost_motion_check check = {.pose_count = BIND_ANY};
    PyObject *matrices, *anatomy, *parts, *axes, *faults, *worst, *listener;
    if (!PyArg_ParseTuple(args, "O&O&O&OOOOO", bind_mesh, &mesh, bind_weights, &weights,
                          bind_skeleton, &skeleton, &matrices, &anatomy, &faults, &worst,
                          &listener) ||
        !bind_parse_tuple(anatomy, "OiO", &parts, &check.head, &axes))
        return NULL;
    int64_t joint_count = skeleton.count;
    check.matrices = bind_input(matrices, NPY_FLOAT64, &check.pose_count, 16 * joint_count);
    check.parts = bind_input(parts, NPY_UINT8, &skeleton.count, 1);
    const ost_vec3 *directions = bind_input(axes, NPY_FLOAT64, &(int32_t){2}, 3);
    check.faults = bind_output(faults, NPY_UINT8, &check.pose_count, mesh.vertex_count);
    check.worst =
        bind_output(worst, NPY_FLOAT64, &check.pose_count, OST_MOTION_FAULTS * joint_count);
    if (PyErr_Occurred() || !bind_weights_fit(&weights, mesh.vertex_count, skeleton.count))
        return NULL;
    check.up = directions[0], check.skull_axis = directions[1];
    bind_call call;
    bind_begin(&call, listener);
    return bind_end(&call, ost_check_motion(&mesh, &weights, &skeleton, &check, &call.progress,
                                            &call.memory, &call.error));
}

PyMethodDef bind_edit_functions[] = {
    {"smooth_weights", smooth_weights, METH_VARARGS, NULL},
    {"mirror_weights", mirror_weights, METH_VARARGS, NULL},
    {"limit_weights", limit_weights, METH_VARARGS, NULL},
    {"prune_weights", prune_weights, METH_VARARGS, NULL},
    {"round_weights", round_weights, METH_VARARGS, NULL},
    {"normalize_weights", normalize_weights, METH_VARARGS, NULL},
    {"inspect", inspect, METH_VARARGS, NULL},
    {"check_motion", check_motion, METH_VARARGS, NULL},
    {0},
};
