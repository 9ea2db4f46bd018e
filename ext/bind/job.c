/* Long calls, which either run at once or start a job that Python holds in a capsule and polls. */
#include "bind.h"

#include <string.h>

static const char CAPSULE_NAME[] = "osteo._core.job";

typedef struct {
    ost_job job;
    bind_task task;
    PyObject *args; /* Keeps alive the arrays that the task borrows. */
} held_job;

static void free_job(held_job *held)
{
    ost_memory_release(&held->job.memory);
    Py_XDECREF(held->args);
    PyMem_Free(held->task.context);
    PyMem_Free(held);
}

static void destroy_capsule(PyObject *capsule)
{
    held_job *held = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    ost_job_cancel(&held->job);
    ost_job_wait(&held->job);
    free_job(held);
}

static PyObject *start_job(const bind_task *task, PyObject *args)
{
    held_job *held = PyMem_Calloc(1, sizeof *held);
    if (!held)
        return PyErr_NoMemory();
    held->task = *task;
    held->task.context = PyMem_Malloc(task->context_size);
    PyObject *capsule = NULL;
    if (held->task.context)
        capsule = PyCapsule_New(held, CAPSULE_NAME, destroy_capsule);
    if (!capsule) {
        free_job(held);
        return PyErr_NoMemory();
    }
    memcpy(held->task.context, task->context, task->context_size);
    held->args = Py_NewRef(args);
    ost_job_start(&held->job, task->work, held->task.context);
    return capsule;
}

PyObject *bind_run_task(const bind_task *task, PyObject *args, PyObject *how)
{
    if (how == Py_Ellipsis)
        return start_job(task, args);
    bind_call call;
    bind_begin(&call, how);
    ost_status status = task->work(task->context, &call.progress, &call.memory, &call.error);
    PyObject *result = bind_resume(&call, status) ? task->result(task->context) : NULL;
    ost_memory_release(&call.memory);
    return result;
}

static PyObject *poll_job(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    held_job *held = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!held)
        return NULL;
    double fraction;
    bool done = ost_job_poll(&held->job, &fraction);
    return Py_BuildValue("dO", fraction, done ? Py_True : Py_False);
}

static PyObject *cancel_job(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    held_job *held = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!held)
        return NULL;
    ost_job_cancel(&held->job);
    return Py_NewRef(Py_None);
}

/* Waits for the job with the GIL held, so that no two threads wait at once. Callers should poll
 * until the job is done. */
static PyObject *job_result(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    held_job *held = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!held)
        return NULL;
    ost_job_wait(&held->job);
    if (!bind_check(held->job.status, &held->job.error))
        return NULL;
    return held->task.result(held->task.context);
}

PyMethodDef bind_job_functions[] = {
    {"poll_job", poll_job, METH_O, NULL},
    {"cancel_job", cancel_job, METH_O, NULL},
    {"job_result", job_result, METH_O, NULL},
    {0},
};
