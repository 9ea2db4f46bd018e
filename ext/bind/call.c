#include "bind.h"

static bool report_progress(void *context, double fraction)
{
    bind_call *call = context;
    PyEval_RestoreThread(call->thread);
    bool go_on = PyErr_CheckSignals() == 0;
    if (go_on && call->listener && call->listener != Py_None) {
        PyObject *answer = PyObject_CallFunction(call->listener, "d", fraction);
        go_on = answer != NULL;
        Py_XDECREF(answer);
    }
    call->thread = PyEval_SaveThread();
    return go_on;
}

void bind_begin(bind_call *call, PyObject *listener)
{
    *call = (bind_call){.listener = listener, .progress = {report_progress, call, 0, 0, 0}};
    call->thread = PyEval_SaveThread();
}

static void raise_named(const char *class_name, const char *message)
{
    PyObject *module = PyImport_ImportModule("osteo._errors");
    PyObject *type = module ? PyObject_GetAttrString(module, class_name) : NULL;
    if (type)
        PyErr_SetString(type, message);
    Py_XDECREF(type);
    Py_XDECREF(module);
}

bool bind_check(ost_status status, const ost_error *error)
{
    switch (status) {
    case OST_BAD_INPUT:
        raise_named("InputError", error->message);
        break;
    case OST_FAILED:
    case OST_SINGULAR:
        raise_named("OsteoError", error->message);
        break;
    case OST_NO_MEMORY:
        PyErr_NoMemory();
        break;
    case OST_CANCELLED:
        if (!PyErr_Occurred()) /* A pending exception is the one that cancelled the call. */
            raise_named("OsteoError", "cancelled");
        break;
    case OST_OK:
        break;
    }
    return status == OST_OK;
}

bool bind_resume(bind_call *call, ost_status status)
{
    PyEval_RestoreThread(call->thread);
    return bind_check(status, &call->error);
}

PyObject *bind_end(bind_call *call, ost_status status)
{
    ost_memory_release(&call->memory);
    return bind_resume(call, status) ? Py_NewRef(Py_None) : NULL;
}
