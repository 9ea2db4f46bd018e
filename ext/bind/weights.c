#include "bind.h"

#include "base/check.h"
#include "weights/paint/brush.h"
#include "weights/transfer/transfer.h"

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

static const char SUBJECT[] = "osteo._core.subject", PAINT_STATE[] = "osteo._core.paint_state";

typedef struct {
    ost_mesh mesh;
    ost_skeleton skeleton;
    ost_subject *subject;
    ost_memory *memory;
} subject_work;

static ost_status prepare(void *context, ost_progress *progress, ost_memory *memory,
                          ost_error *error)
{
    subject_work *work = context;
    work->memory = memory;
    work->subject = OST_KEEP(memory, ost_subject, 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(ost_prepare_subject(&work->mesh, &work->skeleton, true, 1, work->subject, progress,
                                memory, error));
    return ost_progress_stage(progress, 1);
}

static PyObject *subject_to_python(void *context)
{
    const subject_work *work = context;
    return bind_wrap(SUBJECT, work->subject, work->memory, NULL);
}

static PyObject *prepare_subject(PyObject *Py_UNUSED(module), PyObject *args)
{
    subject_work work = {0};
    PyObject *how;
    if (!PyArg_ParseTuple(args, "O&O&O", bind_mesh, &work.mesh, bind_skeleton, &work.skeleton,
                          &how))
        return NULL;
    return bind_run_task(&(bind_task){prepare, subject_to_python, &work, sizeof work}, args, how);
}

typedef struct {
    ost_weights_problem problem;
    ost_weights_solution *solution;
    int for_painting;
    ost_memory *memory;
} auto_weights_work;

static ost_status solve(void *context, ost_progress *progress, ost_memory *memory, ost_error *error)
{
    auto_weights_work *work = context;
    work->memory = memory;
    work->solution = OST_KEEP(memory, ost_weights_solution, 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(ost_auto_weights(&work->problem, work->solution, progress, memory, error));
    return work->for_painting ? ost_prepare_paint_state(&work->solution->paint_state, memory)
                              : OST_OK;
}

static PyObject *solution_to_python(void *context)
{
    const auto_weights_work *work = context;
    const ost_mesh *mesh = &work->problem.mesh;
    const ost_weights_solution *solution = work->solution;
    if (work->for_painting)
        return bind_wrap(PAINT_STATE, work->solution, work->memory, NULL);
    return Py_BuildValue("NNNNNd", bind_copy_weights(&solution->weights),
                         bind_copy(solution->vertex_faults, NPY_UINT8, mesh->vertex_count, 0),
                         bind_copy(solution->face_faults, NPY_UINT8, mesh->triangle_count, 0),
                         bind_copy(solution->shell, NPY_INT32, mesh->vertex_count, 0),
                         bind_copy(solution->kinds, NPY_UINT8, solution->shell_count, 0),
                         solution->outside_distance);
}

static int bind_marks(PyObject *object, void *marks)
{
    ost_marks *out = marks;
    PyObject *vertices, *joints, *values;
    if (!bind_parse_tuple(object, "OOO", &vertices, &joints, &values))
        return 0;
    out->count = BIND_ANY;
    out->rows = (int32_t *)bind_input(vertices, NPY_INT32, &out->count, 1);
    out->columns = (int32_t *)bind_input(joints, NPY_INT32, &out->count, 1);
    out->values = (double *)bind_input(values, NPY_FLOAT64, &out->count, 1);
    return !PyErr_Occurred();
}

static bool read_curves(PyObject *object, ost_curves *curves)
{
    PyObject *joints, *ends;
    if (!bind_parse_tuple(object, "OO", &joints, &ends))
        return false;
    curves->count = BIND_ANY;
    curves->joints = bind_input(joints, NPY_INT32, &curves->count, 1);
    curves->ends = bind_input(ends, NPY_FLOAT64, &curves->count, 6);
    return !PyErr_Occurred();
}

int bind_model(PyObject *object, void *problem)
{
    ost_weights_problem *out = problem;
    PyObject *roles, *curves, *model;
    if (!bind_parse_tuple(object, "OOO", &roles, &curves, &model) ||
        (curves != Py_None && !read_curves(curves, &out->curves)))
        return 0;
    out->roles = bind_input(roles, NPY_UINT8, &out->skeleton.count, 1);
    out->model_size = BIND_ANY;
    out->model = model == Py_None ? NULL : bind_input(model, NPY_UINT8, &out->model_size, 1);
    return !PyErr_Occurred();
}

static bool read_existing(PyObject *object, ost_weights_problem *problem)
{
    ost_existing *existing = &problem->existing;
    PyObject *chosen, *mesh, *roles;
    if (!bind_parse_tuple(object, "O&OOO", bind_weights, &existing->table, &chosen, &mesh, &roles))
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
    auto_weights_work work = {0};
    ost_weights_problem *problem = &work.problem;
    PyObject *subject, *existing, *kinds, *how;
    if (!PyArg_ParseTuple(args, "O&OO&O&iOO&OpO", bind_mesh, &problem->mesh, &subject,
                          bind_skeleton, &problem->skeleton, bind_model, problem,
                          &problem->max_influences, &existing, bind_marks, &problem->marks, &kinds,
                          &work.for_painting, &how))
        return NULL;
    problem->subject = subject == Py_None ? NULL : bind_unwrap(SUBJECT, subject);
    if (PyErr_Occurred())
        return NULL;
    if (problem->subject && work.for_painting)
        return PyErr_Format(PyExc_TypeError, "a paint state would outlive its subject");
    if (kinds != Py_None)
        problem->kinds = bind_input(kinds, NPY_UINT8, &problem->mesh.vertex_count, 1);
    if (PyErr_Occurred())
        return NULL;
    if (existing != Py_None && !read_existing(existing, problem))
        return NULL;
    return bind_run_task(&(bind_task){solve, solution_to_python, &work, sizeof work}, args, how);
}

static PyObject *brush(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule, *out, *locks, *lock_rows;
    ost_edit edit;
    ost_marks marks;
    int erasing;
    if (!PyArg_ParseTuple(args, "O&OOOO&pO", bind_edit, &edit, &locks, &lock_rows, &capsule,
                          bind_marks, &marks, &erasing, &out))
        return NULL;
    const ost_weights_solution *automatic = bind_unwrap(PAINT_STATE, capsule);
    bool *changed = bind_output(out, NPY_BOOL, &edit.weights.vertex_count, 1);
    int32_t row_count = BIND_ANY;
    edit.locked = bind_input(locks, NPY_BOOL, &row_count, edit.weights.joint_count);
    edit.lock_rows = bind_input(lock_rows, NPY_INT32, &edit.weights.vertex_count, 1);
    if (PyErr_Occurred() || !bind_weights_fit(&edit.weights, automatic->weights.vertex_count,
                                              automatic->weights.joint_count))
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    ost_status status = ost_check_indices("lock_rows", edit.lock_rows, edit.weights.vertex_count, 1,
                                          row_count, "rows", &call.error);
    if (status == OST_OK)
        status = ost_brush(automatic, &edit, &marks, erasing, changed, &call.memory, &call.error);
    return bind_end(&call, status);
}

typedef struct {
    ost_transfer_problem problem;
    ost_transfer_solution solution;
} transfer_work;

static ost_status transfer(void *context, ost_progress *progress, ost_memory *memory,
                           ost_error *error)
{
    transfer_work *work = context;
    return ost_transfer_weights(&work->problem, &work->solution, progress, memory, error);
}

static PyObject *transfer_to_python(void *context)
{
    const ost_transfer_solution *solution = &((transfer_work *)context)->solution;
    return Py_BuildValue("NNd", bind_copy_weights(&solution->weights),
                         bind_copy(solution->matched, NPY_BOOL, solution->weights.vertex_count, 0),
                         solution->least_gap);
}

static PyObject *transfer_weights(PyObject *Py_UNUSED(module), PyObject *args)
{
    transfer_work work = {0};
    ost_transfer_problem *problem = &work.problem;
    PyObject *how;
    if (!PyArg_ParseTuple(args, "O&O&O&dddiO", bind_mesh, &problem->source, bind_weights,
                          &problem->weights, bind_mesh, &problem->target, &problem->max_distance,
                          &problem->max_angle, &problem->max_step, &problem->max_influences,
                          &how) ||
        !bind_weights_fit(&problem->weights, problem->source.vertex_count,
                          problem->weights.joint_count))
        return NULL;
    return bind_run_task(&(bind_task){transfer, transfer_to_python, &work, sizeof work}, args, how);
}

PyMethodDef bind_weights_functions[] = {
    {"tidy_weights", tidy_weights, METH_VARARGS, NULL},
    {"quantize_weights", quantize_weights, METH_VARARGS, NULL},
    {"prepare_subject", prepare_subject, METH_VARARGS, NULL},
    {"auto_weights", auto_weights, METH_VARARGS, NULL},
    {"brush", brush, METH_VARARGS, NULL},
    {"transfer_weights", transfer_weights, METH_VARARGS, NULL},
    {0},
};
