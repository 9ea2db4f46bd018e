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

/* The method table of each file, which module.c adds to the module. */
extern PyMethodDef bind_anim_functions[], bind_curve_functions[], bind_shape_functions[],
    bind_deform_functions[], bind_draw_functions[], bind_edit_functions[], bind_ik_functions[],
    bind_format_functions[], bind_job_functions[], bind_mesh_functions[],
    bind_placement_functions[], bind_rotation_functions[], bind_skeleton_functions[],
    bind_skin_functions[], bind_training_functions[], bind_weights_functions[];

/* ---- Arrays (arrays.c) ---- */

enum { BIND_ANY = -1 };

/* Both return the data of a contiguous array of `type`, or NULL with TypeError set. The array's
 * first axis must be `*rows` long, and each row must hold `width` numbers. If `*rows` is BIND_ANY,
 * it is set from the array. Both do nothing while an exception is pending, so a run of calls needs
 * only one test. */
const void *bind_input(PyObject *object, int type, int32_t *rows, int64_t width);
void *bind_output(PyObject *object, int type, int32_t *rows, int64_t width);

/* A new array with a copy of `data`; one-dimensional if `width` is 0. */
PyObject *bind_copy(const void *data, int type, int32_t rows, int32_t width);

/* Like PyArg_ParseTuple, but raises TypeError if `object` is not a tuple. Use this function in
 * place of a parenthesised format that holds an "O". Such a format accepts any sequence, whose
 * items may not outlive the parsing. */
bool bind_parse_tuple(PyObject *object, const char *format, ...);

/* Converters for "O&", from the tuples that the Python classes keep. */
int bind_mesh(PyObject *object, void *mesh);
int bind_skeleton(PyObject *object, void *skeleton);
int bind_weights(PyObject *object, void *weights);
int bind_writable_weights(PyObject *object, void *weights);
int bind_edit(PyObject *object, void *edit); /* Defined in edit.c. */

/* Reads (roles, curves, model) into an ost_weights_problem whose skeleton is already set. Defined
 * in weights.c. */
int bind_model(PyObject *object, void *problem);

/* Reads the arguments of `_core.skin`. If the weights are None, `skinning` gets no matrices.
 * Defined in skin.c. */
bool bind_skinning(PyObject *args, ost_skinning *skinning);

/* Returns false with TypeError set, unless the table has those counts of vertices and joints. */
bool bind_weights_fit(const ost_weights *table, int32_t vertex_count, int32_t joint_count);

/* The joints and the values of a table, as a new tuple. */
PyObject *bind_copy_weights(const ost_weights *table);

/* ---- Calls into the core (call.c) ---- */

typedef struct {
    ost_memory memory;
    ost_error error;
    ost_progress progress;
    PyObject *listener; /* The progress callback: a callable, None or NULL. */
    PyThreadState *thread;
} bind_call;

/* Starts a call, and releases the GIL. `call` must stay in place. Progress goes to `listener`.
 * Ctrl-C, or an exception from the listener, cancels the call. */
void bind_begin(bind_call *call, PyObject *listener);

/* Returns false with an exception set unless `status` is OST_OK. */
bool bind_check(ost_status status, const ost_error *error);

/* Takes the GIL back, and returns false with an exception set unless `status` is OST_OK. The caller
 * must still release the call's memory. */
bool bind_resume(bind_call *call, ost_status status);

/* Ends a call whose results are in Python's own arrays: takes the GIL back, releases the call's
 * memory, and returns None, or NULL with an exception set. */
PyObject *bind_end(bind_call *call, ost_status status);

/* ---- Objects that the core built, for Python to hold (capsule.c) ---- */

/* Returns a capsule for `object`, and takes over all of `memory`, in which the object lives. `name`
 * must be static. `owner`, which may be NULL, is kept alive as long as the capsule. */
PyObject *bind_wrap(const char *name, void *object, ost_memory *memory, PyObject *owner);

/* Ends a call, and returns a capsule that holds `object` and the call's memory, or NULL with an
 * exception set. */
PyObject *bind_end_with(bind_call *call, ost_status status, const char *name, void *object);

/* Returns the object in `capsule`, or NULL with an exception set unless the capsule
 * was made under `name`. */
void *bind_unwrap(const char *name, PyObject *capsule);

/* ---- Long calls (job.c) ---- */

typedef struct {
    ost_work work; /* Runs without the GIL, perhaps on another thread. */
    /* Converts the result, after `work` succeeds and before its memory is released. */
    PyObject *(*result)(void *context);
    /* A job copies the context, so the context must not point into itself. */
    void *context;
    size_t context_size;
} bind_task;

/* If `how` is a progress listener or None, runs the task now and returns its result. If `how` is
 * Ellipsis, starts the task as a job and returns the job. `args` must hold every object that the
 * context borrows from. */
PyObject *bind_run_task(const bind_task *task, PyObject *args, PyObject *how);
