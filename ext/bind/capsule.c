#include "bind.h"

typedef struct {
    void *object;
    ost_memory memory;
    PyObject *owner;
} wrapped;

static void destroy(PyObject *capsule)
{
    wrapped *held = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    ost_memory_release(&held->memory);
    Py_XDECREF(held->owner);
    PyMem_Free(held);
}

PyObject *bind_wrap(const char *name, void *object, ost_memory *memory, PyObject *owner)
{
    if (!memory->kept)
        return PyErr_Format(PyExc_RuntimeError, "this result has been taken already");
    wrapped *held = PyMem_Malloc(sizeof *held);
    PyObject *capsule = held ? PyCapsule_New(held, name, destroy) : NULL;
    if (!capsule) {
        PyMem_Free(held);
        return PyErr_NoMemory();
    }
    *held = (wrapped){object, *memory, Py_XNewRef(owner)};
    *memory = (ost_memory){0};
    return capsule;
}

PyObject *bind_end_with(bind_call *call, ost_status status, const char *name, void *object)
{
    PyObject *result =
        bind_resume(call, status) ? bind_wrap(name, object, &call->memory, NULL) : NULL;
    ost_memory_release(&call->memory);
    return result;
}

void *bind_unwrap(const char *name, PyObject *capsule)
{
    const wrapped *held = PyCapsule_GetPointer(capsule, name);
    return held ? held->object : NULL;
}
