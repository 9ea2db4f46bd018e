/* What the files of the extension module share.
 *
 * Python hands over contiguous arrays of the right type, and most outputs too. These files check
 * type and shape, so that no call can reach outside an array; the core checks the values. Arrays
 * are borrowed from the call's arguments, so no path has a reference to release. */
#pragma once
#include <Python.h>

#define PY_ARRAY_UNIQUE_SYMBOL osteo_numpy_api
#if !defined(BIND_IMPORTS_NUMPY)
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "base/job.h"
#include "deform/skin.h"
#include "geom/influences.h"
#include "geom/mesh.h"
#include "geom/skeleton.h"

/* Adds the core's enumerators to the module. Returns -1 with an exception set, or 0. */
int bind_add_constants(PyObject *module);

/* Adds the layouts of the rows of the IK tables to the module, in ik.c. Returns -1 with an
 * exception set, or 0. */
int bind_add_ik_layouts(PyObject *module);

/* Each file's functions, which module.c gathers. */
extern PyMethodDef bind_anim_functions[], bind_curve_functions[], bind_shape_functions[],
    bind_deform_functions[], bind_draw_functions[], bind_edit_functions[], bind_ik_functions[],
    bind_job_functions[], bind_mesh_functions[], bind_rotation_functions[],
    bind_skeleton_functions[], bind_skin_functions[], bind_training_functions[],
    bind_weights_functions[];

/* ---- Arrays (arrays.c) ---- */

enum { BIND_ANY = -1 };

/* The data of a contiguous array of `type`, or NULL with TypeError set. Its first axis must be
 * `*rows` long, and the others must hold `width` numbers between them. If `*rows` is BIND_ANY it
 * is set. Does nothing while an exception is pending, so a run of these needs one test. */
const void *bind_input(PyObject *object, int type, int32_t *rows, int64_t width);
void *bind_output(PyObject *object, int type, int32_t *rows, int64_t width);

/* A new array with a copy of `data`; one-dimensional if `width` is 0. */
PyObject *bind_copy(const void *data, int type, int32_t rows, int32_t width);

/* PyArg_ParseTuple for an object that may not be a tuple, which raises TypeError. Use it in place
 * of a parenthesised format that holds an "O": that accepts any sequence, whose items may not
 * outlive the parsing. */
bool bind_parse_tuple(PyObject *object, const char *format, ...);

/* Converters for "O&", from the tuples that the Python classes keep. */
int bind_mesh(PyObject *object, void *mesh);
int bind_skeleton(PyObject *object, void *skeleton);
int bind_weights(PyObject *object, void *weights);
int bind_writable_weights(PyObject *object, void *weights);
int bind_edit(PyObject *object, void *edit); /* edit.c */

/* Reads (roles, curves, model) into an ost_weights_problem that has its skeleton. In weights.c. */
int bind_model(PyObject *object, void *problem);

/* From the arguments of `skin`, in skin.c. With None for weights, it has no matrices. */
bool bind_skinning(PyObject *args, ost_skinning *skinning);

/* False with TypeError set, unless the table is for those counts. */
bool bind_weights_fit(const ost_weights *table, int32_t vertex_count, int32_t joint_count);

/* The joints and the values of a table, as a new tuple. */
PyObject *bind_copy_weights(const ost_weights *table);

/* ---- Calls into the core (call.c) ---- */

typedef struct {
    ost_memory memory;
    ost_error error;
    ost_progress progress;
    PyObject *listener; /* A callable, None or NULL. */
    PyThreadState *thread;
} bind_call;

/* Releases the GIL. `call` must stay in place. Its progress goes to `listener`, and Ctrl-C or an
 * exception from that cancels. */
void bind_begin(bind_call *call, PyObject *listener);

/* Returns false with an exception set unless `status` is OST_OK. */
bool bind_check(ost_status status, const ost_error *error);

/* Takes the GIL back. Returns as bind_check does. The call's memory is still to be released. */
bool bind_resume(bind_call *call, ost_status status);

/* For a call whose results are in Python's own arrays: resumes, releases and returns None. */
PyObject *bind_end(bind_call *call, ost_status status);

/* ---- Things that the core built, for Python to hold (capsule.c) ---- */

/* Takes over all of `memory`, in which `thing` lives. `name` must be static. `owner` is kept alive
 * as long, and may be NULL. */
PyObject *bind_wrap(const char *name, void *thing, ost_memory *memory, PyObject *owner);

/* As bind_end, but returns `thing`, wrapped with the call's memory. */
PyObject *bind_end_with(bind_call *call, ost_status status, const char *name, void *thing);

/* NULL with an exception set, unless `object` was wrapped under that name. */
void *bind_unwrap(const char *name, PyObject *object);

/* ---- Long calls (job.c) ---- */

typedef struct {
    ost_work work;                      /* Runs without the GIL, perhaps on another thread. */
    PyObject *(*result)(void *context); /* After `work` has succeeded, with its memory alive. */
    void *context;                      /* Copied for a job, so it must not point into itself. */
    size_t context_size;
} bind_task;

/* `how` is a progress listener or None, to do the task now and return its result; or Ellipsis, to
 * start it as a job and return that. `args` holds whatever the context borrows. */
PyObject *bind_run_task(const bind_task *task, PyObject *args, PyObject *how);
