#include "bind.h"

#include "anim/reduce.h"
#include "anim/tracks.h"
#include "anim/transfer.h"
#include "base/pool.h"

typedef struct {
    ost_track track;
    Py_ssize_t column; /* The track's first column in the output. */
} placed_track;

typedef struct {
    placed_track *tracks;
    Py_ssize_t count, width;
    const double *times;
    double *out;
} sample_work;

static bool read_track(PyObject *object, placed_track *placed, Py_ssize_t total_width)
{
    ost_track *track = &placed->track;
    PyObject *keys, *times, *values, *in_tangents, *out_tangents, *handle_fractions;
    int interpolation, is_rotation, is_single;
    Py_ssize_t width;
    if (!bind_parse_tuple(object, "Opn", &keys, &is_rotation, &placed->column) ||
        !bind_parse_tuple(keys, "OOOOOnip", &times, &values, &in_tangents, &out_tangents,
                          &handle_fractions, &width, &interpolation, &is_single))
        return false;
    *track = (ost_track){.key_count = BIND_ANY,
                         .width = width,
                         .interpolation = (ost_interpolation)interpolation,
                         .is_rotation = is_rotation,
                         .is_single = is_single};
    int type = is_single ? NPY_FLOAT32 : NPY_FLOAT64;
    track->times = bind_input(times, NPY_FLOAT64, &track->key_count, 1);
    track->values = bind_input(values, type, &track->key_count, width);
    if (interpolation == OST_KEYS_CUBIC) {
        track->in_tangents = bind_input(in_tangents, type, &track->key_count, width);
        track->out_tangents = bind_input(out_tangents, type, &track->key_count, width);
        track->handle_fractions =
            handle_fractions == Py_None
                ? NULL
                : bind_input(handle_fractions, NPY_FLOAT64, &track->key_count, 2);
    }
    if (!PyErr_Occurred() && (track->key_count < 1 || placed->column < 0 ||
                              placed->column > total_width - width || (is_rotation && width != 4)))
        PyErr_SetString(PyExc_TypeError, "a track does not fit");
    return !PyErr_Occurred();
}

static void sample_frames(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const sample_work *work = context;
    for (Py_ssize_t i = 0; i < work->count; i++) {
        for (int64_t frame = begin; frame < end; frame++)
            ost_sample_track(&work->tracks[i].track, work->times[frame],
                             work->out + frame * work->width + work->tracks[i].column);
    }
}

static PyObject *sample_tracks(PyObject *Py_UNUSED(module), PyObject *args)
{
    sample_work work;
    PyObject *tracks, *times, *out;
    int32_t frames = BIND_ANY;
    if (!PyArg_ParseTuple(args, "O!OnO", &PyTuple_Type, &tracks, &times, &work.width, &out))
        return NULL;
    work.times = bind_input(times, NPY_FLOAT64, &frames, 1);
    work.out = bind_output(out, NPY_FLOAT64, &frames, work.width);
    work.count = PyTuple_Size(tracks);
    ost_memory memory = {0};
    work.tracks = OST_KEEP(&memory, placed_track, work.count);
    if (!work.tracks)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; work.tracks && !PyErr_Occurred() && i < work.count; i++)
        read_track(PyTuple_GetItem(tracks, i), &work.tracks[i], work.width);
    if (!PyErr_Occurred()) {
        PyThreadState *thread = PyEval_SaveThread();
        ost_loop_run(&(ost_loop){.body = sample_frames,
                                 .context = &work,
                                 .count = frames,
                                 .grain = 1 + 30000 / (work.width + 1)});
        PyEval_RestoreThread(thread);
    }
    ost_memory_release(&memory);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *transfer_rotations(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_transfer transfer = {.frame_count = BIND_ANY};
    PyObject *skeletons, *tables, *links, *blends, *alignments, *bones, *rotations, *directions,
        *out;
    if (!PyArg_ParseTuple(args, "OOOiOO", &skeletons, &tables, &rotations, &transfer.aim_count,
                          &directions, &out) ||
        !bind_parse_tuple(skeletons, "O&O&(dddd)", bind_skeleton, &transfer.source, bind_skeleton,
                          &transfer.target, &transfer.turn.w, &transfer.turn.x, &transfer.turn.y,
                          &transfer.turn.z) ||
        !bind_parse_tuple(tables, "OOOO", &links, &blends, &alignments, &bones))
        return NULL;
    int32_t *joints = &transfer.target.count, *frames = &transfer.frame_count;
    transfer.links = bind_input(links, NPY_INT32, joints, 3);
    transfer.blends = bind_input(blends, NPY_FLOAT64, joints, 1);
    transfer.alignments = bind_input(alignments, NPY_FLOAT64, joints, 4);
    transfer.bones = bind_input(bones, NPY_FLOAT64, joints, 3);
    transfer.rotations =
        bind_input(rotations, NPY_FLOAT64, frames, 4 * (int64_t)transfer.source.count);
    transfer.directions =
        bind_input(directions, NPY_FLOAT64, frames, 3 * (int64_t)transfer.aim_count);
    ost_quat *local = bind_output(out, NPY_FLOAT64, frames, 4 * (int64_t)*joints);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(
        &call, ost_transfer_rotations(&transfer, local, &call.progress, &call.memory, &call.error));
}

static PyObject *rank_keys(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *times, *values, *out;
    Py_ssize_t width;
    int is_rotation;
    if (!PyArg_ParseTuple(args, "OOnpO", &times, &values, &width, &is_rotation, &out))
        return NULL;
    ost_linear_keys keys = {
        .count = BIND_ANY, .width = is_rotation ? 4 : width, .is_rotation = is_rotation};
    keys.times = bind_input(times, NPY_FLOAT64, &keys.count, 1);
    keys.values = bind_input(values, NPY_FLOAT64, &keys.count, keys.width);
    double *significance = bind_output(out, NPY_FLOAT64, &keys.count, 1);
    if (PyErr_Occurred())
        return NULL;
    bind_call call;
    bind_begin(&call, NULL);
    return bind_end(&call, ost_rank_keys(&keys, significance, &call.memory, &call.error));
}

PyMethodDef bind_anim_functions[] = {
    {"rank_keys", rank_keys, METH_VARARGS, NULL},
    {"sample_tracks", sample_tracks, METH_VARARGS, NULL},
    {"transfer_rotations", transfer_rotations, METH_VARARGS, NULL},
    {0},
};
