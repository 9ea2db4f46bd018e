#include "bind.h"

#include "anim/tracks.h"
#include "base/pool.h"

typedef struct {
    ost_track track;
    Py_ssize_t column; /* Of the output. */
} placed_track;

typedef struct {
    placed_track *tracks;
    Py_ssize_t count, width;
    const double *times;
    double *out;
} sampling;

static bool read_track(PyObject *object, placed_track *placed, Py_ssize_t total_width)
{
    ost_track *track = &placed->track;
    PyObject *keys, *times, *values, *arriving, *leaving, *reaches;
    int interpolation, is_rotation, is_single;
    Py_ssize_t width;
    if (!bind_parse_tuple(object, "Opn", &keys, &is_rotation, &placed->column) ||
        !bind_parse_tuple(keys, "OOOOOnip", &times, &values, &arriving, &leaving, &reaches, &width,
                          &interpolation, &is_single))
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
        track->arriving = bind_input(arriving, type, &track->key_count, width);
        track->leaving = bind_input(leaving, type, &track->key_count, width);
        track->reaches =
            reaches == Py_None ? NULL : bind_input(reaches, NPY_FLOAT64, &track->key_count, 2);
    }
    if (!PyErr_Occurred() && (track->key_count < 1 || placed->column < 0 ||
                              placed->column > total_width - width || (is_rotation && width != 4)))
        PyErr_SetString(PyExc_TypeError, "a track does not fit");
    return !PyErr_Occurred();
}

static void sample_frames(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const sampling *job = context;
    for (Py_ssize_t i = 0; i < job->count; i++) {
        for (int64_t frame = begin; frame < end; frame++)
            ost_sample_track(&job->tracks[i].track, job->times[frame],
                             job->out + frame * job->width + job->tracks[i].column);
    }
}

static PyObject *sample_tracks(PyObject *Py_UNUSED(module), PyObject *args)
{
    sampling job;
    PyObject *tracks, *times, *out;
    int32_t frames = BIND_ANY;
    if (!PyArg_ParseTuple(args, "O!OnO", &PyTuple_Type, &tracks, &times, &job.width, &out))
        return NULL;
    job.times = bind_input(times, NPY_FLOAT64, &frames, 1);
    job.out = bind_output(out, NPY_FLOAT64, &frames, job.width);
    job.count = PyTuple_Size(tracks);
    ost_memory memory = {0};
    job.tracks = OST_KEEP(&memory, placed_track, job.count);
    if (!job.tracks)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; job.tracks && !PyErr_Occurred() && i < job.count; i++)
        read_track(PyTuple_GetItem(tracks, i), &job.tracks[i], job.width);
    if (!PyErr_Occurred()) {
        PyThreadState *thread = PyEval_SaveThread();
        ost_loop_run(&(ost_loop){.body = sample_frames,
                                 .context = &job,
                                 .count = frames,
                                 .grain = 1 + 30000 / (job.width + 1)});
        PyEval_RestoreThread(thread);
    }
    ost_memory_release(&memory);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyMethodDef bind_anim_functions[] = {
    {"sample_tracks", sample_tracks, METH_VARARGS, NULL},
    {0},
};
