#include "bind.h"

#include "ik/look_at.h"
#include "ik/posture.h"
#include "ik/solver.h"
#include "ik/two_bone.h"

/* The items of "s(nn)" for a field: its name, and its offset and width in doubles. */
#define FIELD(type, name)                                                                          \
    #name, in_doubles(offsetof(type, name)), in_doubles(sizeof(((type *)0)->name))

static Py_ssize_t in_doubles(size_t bytes)
{
    return (Py_ssize_t)(bytes / sizeof(double));
}

static int add_layout(PyObject *module, const char *name, PyObject *fields)
{
    int status = PyModule_AddObjectRef(module, name, fields);
    Py_XDECREF(fields);
    return status;
}

/* A field that is left out here makes Python's rows too narrow, and bind_rig refuses those rows. */
int bind_add_ik_layouts(PyObject *module)
{
    if (add_layout(
            module, "IK_SETTINGS_FIELDS",
            Py_BuildValue("{s(nn)s(nn)s(nn)s(nn)s(nn)s(nn)s(nn)}", FIELD(ost_ik_settings, low),
                          FIELD(ost_ik_settings, high), FIELD(ost_ik_settings, stiffness),
                          FIELD(ost_ik_settings, preferred), FIELD(ost_ik_settings, axes),
                          FIELD(ost_ik_settings, neutral), FIELD(ost_ik_settings, yields))) < 0)
        return -1;
    return add_layout(module, "IK_EFFECTOR_FIELDS",
                      Py_BuildValue("{s(nn)s(nn)s(nn)}", FIELD(ost_ik_effector, offset),
                                    FIELD(ost_ik_effector, position_weight),
                                    FIELD(ost_ik_effector, orientation_weight)));
}

static int bind_rig(PyObject *object, void *rig)
{
    ost_ik_rig *out = rig;
    PyObject *settings, *joints, *effectors;
    if (!bind_parse_tuple(object, "O&OOO", bind_skeleton, &out->skeleton, &settings, &joints,
                          &effectors))
        return 0;
    out->effector_count = BIND_ANY;
    out->settings = bind_input(settings, NPY_FLOAT64, &out->skeleton.count,
                               sizeof(ost_ik_settings) / sizeof(double));
    out->effector_joints = bind_input(joints, NPY_INT32, &out->effector_count, 1);
    out->effectors = bind_input(effectors, NPY_FLOAT64, &out->effector_count,
                                sizeof(ost_ik_effector) / sizeof(double));
    return !PyErr_Occurred();
}

static const void *optional(PyObject *object, int32_t *rows, int64_t width)
{
    return object == Py_None ? NULL : bind_input(object, NPY_FLOAT64, rows, width);
}

static bool read_batch(PyObject *object, const ost_ik_rig *rig, ost_ik_batch *batch)
{
    PyObject *groups[3], *goals[3], *pose[3], *results[6];
    int is_motion;
    if (!bind_parse_tuple(object, "pOOO", &is_motion, &groups[0], &groups[1], &groups[2]) ||
        !bind_parse_tuple(groups[0], "OOO", &goals[0], &goals[1], &goals[2]) ||
        !bind_parse_tuple(groups[1], "OOO", &pose[0], &pose[1], &pose[2]) ||
        !bind_parse_tuple(groups[2], "OOOOOO", &results[0], &results[1], &results[2], &results[3],
                          &results[4], &results[5]))
        return false;
    int64_t effectors = rig->effector_count, joints = rig->skeleton.count;
    int32_t *count = &batch->poses.count;
    *count = BIND_ANY;
    batch->is_motion = is_motion;
    batch->positions = optional(goals[0], count, 3 * effectors);
    batch->orientations = optional(goals[1], count, 4 * effectors);
    batch->poles = optional(goals[2], count, 3);
    batch->poses.rotations = bind_output(pose[0], NPY_FLOAT64, count, 4 * joints);
    batch->poses.translations = bind_output(pose[1], NPY_FLOAT64, count, 3 * joints);
    batch->poses.scales = bind_output(pose[2], NPY_FLOAT64, count, 3 * joints);
    batch->reached = bind_output(results[0], NPY_BOOL, count, 1);
    batch->errors = bind_output(results[1], NPY_FLOAT64, count, effectors);
    batch->angle_errors = bind_output(results[2], NPY_FLOAT64, count, effectors);
    batch->iterations = bind_output(results[3], NPY_INT32, count, 1);
    batch->singular = bind_output(results[4], NPY_BOOL, count, 1);
    batch->lagging = bind_output(results[5], NPY_BOOL, count, 1);
    return !PyErr_Occurred();
}

static PyObject *solve_ik(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_ik_rig rig;
    ost_ik_batch batch;
    ost_ik_options options;
    PyObject *arrays, *listener;
    int by_ccd;
    if (!PyArg_ParseTuple(args, "O&O(piidd)O", bind_rig, &rig, &arrays, &by_ccd,
                          &options.max_iterations, &options.restarts, &options.tolerance,
                          &options.angle_tolerance, &listener) ||
        !read_batch(arrays, &rig, &batch))
        return NULL;
    options.by_ccd = by_ccd;
    bind_call call;
    bind_begin(&call, listener);
    return bind_end(
        &call, ost_ik_solve(&rig, &options, &batch, &call.progress, &call.memory, &call.error));
}

static PyObject *probe_ik(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_ik_rig rig;
    ost_ik_batch batch;
    PyObject *arrays, *jacobian;
    double step;
    if (!PyArg_ParseTuple(args, "O&OdO", bind_rig, &rig, &arrays, &step, &jacobian) ||
        !read_batch(arrays, &rig, &batch))
        return NULL;
    double *out =
        bind_output(jacobian, NPY_FLOAT64, &batch.poses.count, 6 * (int64_t)rig.effector_count);
    if (!out)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_ik_probe(&rig, &batch, step, out, &call.memory, &call.error));
}

static PyObject *solve_two_bone(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_ik_rig rig;
    ost_ik_batch batch;
    ost_limb limb;
    PyObject *arrays;
    if (!PyArg_ParseTuple(args, "O&O(iidddd)", bind_rig, &rig, &arrays, &limb.upper, &limb.lower,
                          &limb.pole_angle, &limb.softness, &limb.stretch, &limb.tolerance) ||
        !read_batch(arrays, &rig, &batch))
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_solve_two_bone(&rig, &limb, &batch, &call.memory, &call.error));
}

static PyObject *look_at(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_ik_rig rig;
    ost_ik_batch batch;
    ost_gaze gaze;
    PyObject *arrays, *options, *shares;
    if (!PyArg_ParseTuple(args, "O&OO", bind_rig, &rig, &arrays, &options) ||
        !bind_parse_tuple(options, "O(ddd)(ddd)d", &shares, &gaze.forward.x, &gaze.forward.y,
                          &gaze.forward.z, &gaze.up.x, &gaze.up.y, &gaze.up.z,
                          &gaze.angle_tolerance) ||
        !read_batch(arrays, &rig, &batch))
        return NULL;
    gaze.shares = bind_input(shares, NPY_FLOAT64, &rig.skeleton.count, 1);
    if (!gaze.shares)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_look_at(&rig, &gaze, &batch, &call.memory, &call.error));
}

static PyObject *solve_posture(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_ik_rig rig;
    ost_ik_batch batch;
    ost_posture posture = {.edge_count = BIND_ANY};
    PyObject *arrays, *options, *rotations, *translations, *couplings, *masses, *levels, *edges;
    if (!PyArg_ParseTuple(args, "O&OO", bind_rig, &rig, &arrays, &options) ||
        !bind_parse_tuple(options, "OOOOO(ddd)(ddd)dOd", &rotations, &translations, &couplings,
                          &masses, &levels, &posture.up.x, &posture.up.y, &posture.up.z,
                          &posture.centre.x, &posture.centre.y, &posture.centre.z,
                          &posture.centre_weight, &edges, &posture.tolerance) ||
        !read_batch(arrays, &rig, &batch))
        return NULL;
    int32_t *count = &batch.poses.count;
    int64_t joints = rig.skeleton.count;
    posture.rotations = bind_input(rotations, NPY_FLOAT64, count, 4 * joints);
    posture.translations = bind_input(translations, NPY_FLOAT64, count, 3 * joints);
    posture.couplings = bind_input(couplings, NPY_FLOAT64, &rig.skeleton.count, 1);
    posture.masses = bind_input(masses, NPY_FLOAT64, &rig.effector_count, 1);
    posture.level_weights = bind_input(levels, NPY_FLOAT64, &rig.effector_count, 1);
    posture.edges = bind_input(edges, NPY_FLOAT64, &posture.edge_count, 4);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_solve_posture(&rig, &posture, &batch, &call.progress, &call.memory,
                                             &call.error));
}

PyMethodDef bind_ik_functions[] = {
    {"solve_ik", solve_ik, METH_VARARGS, NULL},
    {"probe_ik", probe_ik, METH_VARARGS, NULL},
    {"solve_two_bone", solve_two_bone, METH_VARARGS, NULL},
    {"solve_posture", solve_posture, METH_VARARGS, NULL},
    {"look_at", look_at, METH_VARARGS, NULL},
    {0},
};
