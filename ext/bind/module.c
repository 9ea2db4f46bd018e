/* osteo._core: gathers each file's functions, and holds the settings of the whole process. */
#define BIND_IMPORTS_NUMPY
#include "bind.h"

#include "base/cpu.h"
#include "base/pool.h"
#include "sparse/cholesky.h"
#include "sparse/dissection.h"

static PyObject *set_thread_count(PyObject *Py_UNUSED(module), PyObject *args)
{
    int count;
    if (!PyArg_ParseTuple(args, "i", &count))
        return NULL;
    ost_set_thread_count(count);
    return Py_NewRef(Py_None);
}

static PyObject *thread_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyLong_FromLong(ost_thread_count());
}

static PyObject *choose_kernels(PyObject *Py_UNUSED(module), PyObject *args)
{
    int allow_avx2;
    if (!PyArg_ParseTuple(args, "p", &allow_avx2))
        return NULL;
    ost_choose_kernels(allow_avx2 ? OST_AVX512_KERNELS : OST_BASELINE_KERNELS);
    return PyBool_FromLong(ost_use_avx2());
}

static PyObject *allow_dissection(PyObject *Py_UNUSED(module), PyObject *args)
{
    int allowed;
    if (!PyArg_ParseTuple(args, "p", &allowed))
        return NULL;
    ost_allow_dissection(allowed);
    return Py_NewRef(Py_None);
}

static PyMethodDef settings[] = {
    {"set_thread_count", set_thread_count, METH_VARARGS, NULL},
    {"thread_count", thread_count, METH_NOARGS, NULL},
    {"allow_dissection", allow_dissection, METH_VARARGS, NULL},
    {"choose_kernels", choose_kernels, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "osteo._core",
    .m_doc = "Osteo's C core. Private: _core.pyi lists its functions.",
    .m_size = -1,
    .m_methods = settings,
};

PyMODINIT_FUNC PyInit__core(void) /* NOLINT(misc-use-internal-linkage): Python looks it up. */
{
    if (_import_array() < 0)
        return NULL;
    static bool started; /* Blender imports an add-on's modules anew when it is enabled again. */
    if (!started) {
        ost_pool_init();
        ost_cholesky_init();
        started = true;
    }

    PyMethodDef *tables[] = {
        bind_anim_functions,     bind_curve_functions,    bind_shape_functions,
        bind_deform_functions,   bind_draw_functions,     bind_edit_functions,
        bind_ik_functions,       bind_job_functions,      bind_mesh_functions,
        bind_rotation_functions, bind_skeleton_functions, bind_skin_functions,
        bind_training_functions, bind_weights_functions,  bind_placement_functions,
        bind_format_functions};
    PyObject *module = PyModule_Create(&definition);
    for (size_t t = 0; module && t < sizeof tables / sizeof tables[0]; t++) {
        if (PyModule_AddFunctions(module, tables[t]) < 0)
            Py_CLEAR(module);
    }
    if (module && (bind_add_constants(module) < 0 || bind_add_ik_layouts(module) < 0))
        Py_CLEAR(module);
    return module;
}
