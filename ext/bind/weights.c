#include "bind.h"

#include "weights/auto_weights.h"

static PyObject *tidy_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_weights given, tidy;
    if (!PyArg_ParseTuple(args, "O&O&", bind_weights, &given, bind_writable_weights, &tidy))
        return NULL;
    if (tidy.vertex_count != given.vertex_count)
        return PyErr_Format(PyExc_TypeError, "the tables differ in length");
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_tidy_weights(&given, &tidy, &call.memory, &call.error));
}

static PyObject *quantize_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_weights weights;
    unsigned short total;
    PyObject *steps;
    if (!PyArg_ParseTuple(args, "O&HO", bind_weights, &weights, &total, &steps))
        return NULL;
    int32_t *out = bind_output(steps, NPY_INT32, &weights.vertex_count, weights.width);
    if (!out)
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_quantize_weights(&weights, total, out, &call.memory, &call.error));
}

typedef struct {
    ost_weights_problem problem;
    ost_weights_solution solution;
} weighting;

static ost_status solve(void *context, ost_progress *progress, ost_memory *memory, ost_error *error)
{
    weighting *task = context;
    return ost_auto_weights(&task->problem, &task->solution, progress, memory, error);
}

static PyObject *solution_to_python(void *context)
{
    const ost_mesh *mesh = &((weighting *)context)->problem.mesh;
    const ost_weights_solution *solution = &((weighting *)context)->solution;
    const ost_weights *weights = &solution->weights;
    return Py_BuildValue(
        "NNNNNNd", bind_copy(weights->joints, NPY_INT32, mesh->vertex_count, weights->width),
        bind_copy(weights->values, NPY_FLOAT32, mesh->vertex_count, weights->width),
        bind_copy(solution->vertex_faults, NPY_UINT8, mesh->vertex_count, 0),
        bind_copy(solution->face_faults, NPY_UINT8, mesh->triangle_count, 0),
        bind_copy(solution->shell, NPY_INT32, mesh->vertex_count, 0),
        bind_copy(solution->rigid_joint, NPY_INT32, solution->shell_count, 0),
        solution->outside_distance);
}

static bool read_curves(PyObject *object, ost_curves *curves)
{
    PyObject *joints, *ends;
    if (!PyArg_ParseTuple(object, "OO", &joints, &ends))
        return false;
    curves->count = BIND_ANY;
    curves->joints = bind_input(joints, NPY_INT32, &curves->count, 1);
    curves->ends = bind_input(ends, NPY_FLOAT64, &curves->count, 6);
    return !PyErr_Occurred();
}

static bool read_existing(PyObject *object, ost_weights_problem *problem)
{
    ost_existing *existing = &problem->existing;
    PyObject *chosen, *mesh, *roles;
    if (!PyArg_ParseTuple(object, "O&OOO", bind_weights, &existing->table, &chosen, &mesh, &roles))
        return false;
    existing->table.joint_count = problem->skeleton.count;
    existing->mesh_count = BIND_ANY;
    existing->chosen = bind_input(chosen, NPY_BOOL, &existing->table.vertex_count, 1);
    existing->mesh = bind_input(mesh, NPY_INT32, &existing->table.vertex_count, 1);
    existing->roles = bind_input(roles, NPY_UINT8, &existing->mesh_count, problem->skeleton.count);
    if (!PyErr_Occurred() && existing->table.vertex_count != problem->mesh.vertex_count)
        PyErr_SetString(PyExc_TypeError, "the existing weights are for another mesh");
    return !PyErr_Occurred();
}

static PyObject *auto_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    weighting state = {0};
    ost_weights_problem *problem = &state.problem;
    PyObject *curves, *existing, *how;
    if (!PyArg_ParseTuple(args, "O&O&iOOO", bind_mesh, &problem->mesh, bind_skeleton,
                          &problem->skeleton, &problem->max_influences, &curves, &existing, &how))
        return NULL;
    if ((curves != Py_None && !read_curves(curves, &problem->curves)) ||
        (existing != Py_None && !read_existing(existing, problem)))
        return NULL;
    return bind_run_task(&(bind_task){solve, solution_to_python, &state, sizeof state}, args, how);
}

PyMethodDef bind_weights_functions[] = {
    {"tidy_weights", tidy_weights, METH_VARARGS, NULL},
    {"quantize_weights", quantize_weights, METH_VARARGS, NULL},
    {"auto_weights", auto_weights, METH_VARARGS, NULL},
    {0},
};
