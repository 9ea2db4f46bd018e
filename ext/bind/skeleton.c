#include "bind.h"

#include "geom/joint_pairs.h"
#include "geom/kinematics.h"
#include "geom/tails.h"

static PyObject *check_skeleton(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_skeleton skeleton;
    if (!PyArg_ParseTuple(args, "O&", bind_skeleton, &skeleton))
        return NULL;
    int32_t *order;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_check_skeleton(&skeleton, &order, &call.memory, &call.error));
}

static PyObject *guess_tails(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_skeleton skeleton;
    PyObject *tails;
    if (!PyArg_ParseTuple(args, "O&O", bind_skeleton, &skeleton, &tails))
        return NULL;
    ost_vec3 *out = bind_output(tails, NPY_FLOAT64, &skeleton.count, 3);
    if (!out)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_guess_tails(&skeleton, out, &call.memory, &call.error));
}

static PyObject *aim_at_tails(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_skeleton skeleton;
    PyObject *orientations;
    if (!PyArg_ParseTuple(args, "O&O", bind_skeleton, &skeleton, &orientations))
        return NULL;
    ost_quat *out = bind_output(orientations, NPY_FLOAT64, &skeleton.count, 4);
    if (!out)
        return NULL;
    for (int32_t j = 0; j < skeleton.count; j++)
        out[j] = ost_orientation_without_roll(skeleton.heads[j], skeleton.tails[j]);
    return Py_NewRef(Py_None);
}

static PyObject *pair_joints(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_skeleton skeleton;
    PyObject *mirror, *images;
    if (!PyArg_ParseTuple(args, "O&OO", bind_skeleton, &skeleton, &mirror, &images))
        return NULL;
    const ost_plane *plane = bind_input(mirror, NPY_FLOAT64, &(int32_t){2}, 3);
    int32_t *out = bind_output(images, NPY_INT32, &skeleton.count, 1);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_pair_joints(&skeleton, *plane, out, &call.memory, &call.error));
}

/* Converts poses to matrices or back. Either way the arguments are (skeleton, space, rotations,
 * translations, scales, matrices). */
static PyObject *convert_poses(PyObject *args, bool to_matrices)
{
    ost_skeleton skeleton;
    int space;
    PyObject *objects[4];
    if (!PyArg_ParseTuple(args, "O&iOOOO", bind_skeleton, &skeleton, &space, &objects[0],
                          &objects[1], &objects[2], &objects[3]))
        return NULL;
    const int64_t widths[4] = {4, 3, 3, 16};
    void *data[4];
    int32_t count = BIND_ANY;
    for (int i = 0; i < 4; i++) {
        int64_t width = widths[i] * skeleton.count;
        bool written = (i == 3) == to_matrices;
        data[i] = written ? bind_output(objects[i], NPY_FLOAT64, &count, width)
                          : (void *)bind_input(objects[i], NPY_FLOAT64, &count, width);
    }
    if (PyErr_Occurred())
        return NULL;

    ost_poses poses = {count, data[0], data[1], data[2]};
    bind_call call;
    bind_begin(&call, NULL);
    ost_memory *memory = &call.memory;
    ost_space which = (ost_space)space;
    return bind_end(&call, to_matrices ? ost_matrices_from_poses(&skeleton, &poses, which, data[3],
                                                                 memory, &call.error)
                                       : ost_poses_from_matrices(&skeleton, data[3], which, &poses,
                                                                 memory, &call.error));
}

static PyObject *matrices_from_poses(PyObject *Py_UNUSED(module), PyObject *args)
{
    return convert_poses(args, true);
}

static PyObject *poses_from_matrices(PyObject *Py_UNUSED(module), PyObject *args)
{
    return convert_poses(args, false);
}

PyMethodDef bind_skeleton_functions[] = {
    {"check_skeleton", check_skeleton, METH_VARARGS, NULL},
    {"guess_tails", guess_tails, METH_VARARGS, NULL},
    {"aim_at_tails", aim_at_tails, METH_VARARGS, NULL},
    {"pair_joints", pair_joints, METH_VARARGS, NULL},
    {"matrices_from_poses", matrices_from_poses, METH_VARARGS, NULL},
    {"poses_from_matrices", poses_from_matrices, METH_VARARGS, NULL},
    {0},
};
