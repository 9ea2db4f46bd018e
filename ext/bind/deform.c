#include "bind.h"

#include "deform/bounded_weights.h"
#include "deform/deformer.h"

static const char DEFORMER[] = "osteo._core.deformer", MEMBRANE[] = "osteo._core.membrane";

typedef struct {
    ost_deformer_problem problem;
    ost_deformer *deformer;
    ost_memory *memory;
} deformer_work;

static ost_status build(void *context, ost_progress *progress, ost_memory *memory, ost_error *error)
{
    deformer_work *work = context;
    work->memory = memory;
    return ost_build_deformer(&work->problem, &work->deformer, progress, memory, error);
}

static PyObject *deformer_to_python(void *context)
{
    deformer_work *work = context;
    PyObject *capsule = bind_wrap(DEFORMER, work->deformer, work->memory, NULL);
    if (!capsule)
        return NULL;
    const ost_deformer *deformer = work->deformer;
    return Py_BuildValue("NNi", capsule,
                         bind_copy(deformer->states, NPY_UINT8, deformer->vertex_count, 0),
                         deformer->system.roughened);
}

static PyObject *build_deformer(PyObject *Py_UNUSED(module), PyObject *args)
{
    deformer_work work = {0};
    ost_deformer_problem *problem = &work.problem;
    PyObject *grouped_handles, *handles, *groups, *region, *mirror, *how;
    int with_basis;
    if (!PyArg_ParseTuple(args, "O&OOiOO", bind_mesh, &problem->mesh, &grouped_handles, &region,
                          &problem->order, &mirror, &how) ||
        !bind_parse_tuple(grouped_handles, "OOip", &handles, &groups, &problem->groups.count,
                          &with_basis))
        return NULL;
    problem->with_basis = with_basis;
    problem->handle_count = BIND_ANY;
    problem->handles = bind_input(handles, NPY_INT32, &problem->handle_count, 1);
    problem->groups.of_handle = bind_input(groups, NPY_INT32, &problem->handle_count, 1);
    if (region != Py_None)
        problem->region = bind_input(region, NPY_BOOL, &problem->mesh.vertex_count, 1);
    const ost_plane *plane =
        mirror == Py_None ? NULL : bind_input(mirror, NPY_FLOAT64, &(int32_t){2}, 3);
    if (PyErr_Occurred())
        return NULL;
    if (plane)
        problem->mirror = *plane, problem->mirrored = true;
    return bind_run_task(&(bind_task){build, deformer_to_python, &work, sizeof work}, args, how);
}

static PyObject *build_membrane(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const ost_deformer *deformer = bind_unwrap(DEFORMER, capsule);
    if (!deformer)
        return NULL;
    ost_polyharmonic *membrane;
    bind_call call;
    bind_begin(&call, NULL);
    ost_status status =
        ost_build_membrane(deformer, &membrane, &call.progress, &call.memory, &call.error);
    PyObject *result =
        bind_resume(&call, status) ? bind_wrap(MEMBRANE, membrane, &call.memory, capsule) : NULL;
    ost_memory_release(&call.memory);
    return result;
}

static PyObject *deform(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule, *goals, *membrane, *out;
    int by_matrices;
    ost_deformation deformation = {0};
    PyObject *listener;
    if (!PyArg_ParseTuple(args, "OOpiOOO", &capsule, &goals, &by_matrices,
                          &deformation.arap_iterations, &membrane, &out, &listener))
        return NULL;
    const ost_deformer *deformer = bind_unwrap(DEFORMER, capsule);
    if (!deformer)
        return NULL;
    if (deformation.arap_iterations > 0)
        deformation.membrane = bind_unwrap(MEMBRANE, membrane);
    if (deformation.membrane && deformation.membrane->patch != &deformer->patch)
        return PyErr_Format(PyExc_TypeError, "the membrane is another deformer's");
    if (by_matrices)
        deformation.matrices =
            bind_input(goals, NPY_FLOAT64, &(int32_t){deformer->groups.count}, 16);
    else
        deformation.positions =
            bind_input(goals, NPY_FLOAT64, &(int32_t){deformer->handles.count}, 3);
    deformation.vertices = bind_output(out, NPY_FLOAT64, &(int32_t){deformer->vertex_count}, 3);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, listener);
    return bind_end(&call,
                    ost_deform(deformer, &deformation, &call.progress, &call.memory, &call.error));
}

typedef struct {
    ost_bounded_problem problem;
    ost_bounded_solution solution;
} bounded_weights_work;

static ost_status solve_bounded(void *context, ost_progress *progress, ost_memory *memory,
                                ost_error *error)
{
    bounded_weights_work *work = context;
    return ost_bounded_weights(&work->problem, &work->solution, progress, memory, error);
}

static PyObject *bounded_to_python(void *context)
{
    const ost_bounded_solution *solution = &((bounded_weights_work *)context)->solution;
    const ost_weights *table = &solution->weights;
    return Py_BuildValue("NNNi", bind_copy_weights(table),
                         bind_copy(solution->roles, NPY_UINT8, table->vertex_count, 0),
                         bind_copy(solution->unconverged, NPY_BOOL, table->joint_count, 0),
                         solution->roughened);
}

static PyObject *bounded_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    bounded_weights_work work = {0};
    ost_bounded_problem *problem = &work.problem;
    PyObject *pinned_joints, *how;
    if (!PyArg_ParseTuple(args, "O&O&OiiO", bind_mesh, &problem->mesh, bind_skeleton,
                          &problem->skeleton, &pinned_joints, &problem->max_influences,
                          &problem->max_rounds, &how))
        return NULL;
    problem->pinned_joints = bind_input(pinned_joints, NPY_INT32, &problem->mesh.vertex_count, 1);
    if (!problem->pinned_joints)
        return NULL;
    return bind_run_task(&(bind_task){solve_bounded, bounded_to_python, &work, sizeof work}, args,
                         how);
}

PyMethodDef bind_deform_functions[] = {
    {"build_deformer", build_deformer, METH_VARARGS, NULL},
    {"build_membrane", build_membrane, METH_O, NULL},
    {"deform", deform, METH_VARARGS, NULL},
    {"bounded_weights", bounded_weights, METH_VARARGS, NULL},
    {0},
};
