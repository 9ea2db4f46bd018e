/* Gives training/ the learned model's inputs for one character. */
#include "bind.h"

#include "weights/auto/example.h"

static PyObject *copy_indices(const void *indices, int32_t rows, int32_t width)
{
    return indices ? bind_copy(indices, NPY_INT32, rows, width) : Py_NewRef(Py_None);
}

static PyObject *copy_tensor(ost_tensor tensor, int32_t rows)
{
    return tensor.values ? bind_copy(tensor.values, NPY_FLOAT32, rows, tensor.width)
                         : Py_NewRef(Py_None);
}

static PyObject *copy_pooling(const ost_pooling *pooling)
{
    return Py_BuildValue("NNNN", copy_indices(pooling->begins, pooling->row_count, 0),
                         copy_indices(pooling->ends, pooling->row_count, 0),
                         copy_indices(pooling->columns, pooling->capacity, 0),
                         bind_copy(pooling->weights, NPY_FLOAT32, pooling->capacity, 0));
}

static PyObject *example_to_python(const ost_example *example, int32_t vertex_count)
{
    const ost_graph *graph = &example->graph;
    const ost_surface *surface = example->proposal.surface;
    int32_t pairs = graph->pair_count, samples = graph->sample.count, nodes = surface->node_count;
    const struct {
        const char *name;
        PyObject *value;
    } items[] = {
        {"pair_features", copy_tensor(graph->pair_features, pairs)},
        {"sample_features", copy_tensor(graph->sample_features, samples)},
        {"bone_features", copy_tensor(graph->bone_features, graph->bone_count)},
        {"outputs", copy_tensor(example->outputs, pairs)},
        {"priors", bind_copy(graph->priors, NPY_FLOAT32, pairs, 0)},
        {"first_pair", copy_indices(graph->first_pair, samples + 1, 0)},
        {"bones", copy_indices(graph->bones, pairs, 0)},
        {"parents", copy_indices(graph->parents, pairs, 0)},
        {"groups", copy_indices(graph->groups, pairs, 0)},
        {"shell_of_sample", copy_indices(graph->summaries.shell_of_sample, samples, 0)},
        {"adjacent", copy_pooling(&graph->adjacent)},
        {"touching", copy_pooling(&graph->touching)},
        {"group_pairs", copy_pooling(&graph->group_pairs)},
        {"bone_pairs", copy_pooling(&graph->bone_pairs)},
        {"bone_parents", copy_pooling(&graph->bone_parents)},
        {"bone_children", copy_pooling(&graph->bone_children)},
        {"shell_samples", copy_pooling(&graph->summaries.shell_samples)},
        {"joint_of_bone", copy_indices(example->proposal.bones->joint, graph->bone_count, 0)},
        {"node_of_vertex", copy_indices(surface->node, vertex_count, 0)},
        {"cells", copy_indices(graph->sample.cells, nodes, 0)},
        {"shells", copy_indices(surface->shell, nodes, 0)},
        {"eyes", copy_indices(example->proposal.eyes, surface->shell_count, 0)},
        {"edges", copy_indices(surface->edges.ends, surface->edges.count, 2)},
        {"ties", copy_indices(example->ties, example->proposal.ties.count, 2)},
        {"areas", bind_copy(example->proposal.areas, NPY_FLOAT64, nodes, 0)},
        {"offsets",
         bind_copy(example->offsets, NPY_FLOAT32, nodes, OST_MOST_CANDIDATES * OST_LOCAL_TERMS)},
    };
    PyObject *arrays = PyErr_Occurred() ? NULL : PyDict_New();
    for (size_t i = 0; i < sizeof items / sizeof *items; i++) {
        if (arrays && PyDict_SetItemString(arrays, items[i].name, items[i].value) < 0)
            Py_CLEAR(arrays);
        Py_XDECREF(items[i].value);
    }
    return arrays;
}

static PyObject *weights_example(PyObject *Py_UNUSED(module), PyObject *args)
{
    ost_weights_problem problem = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&", bind_mesh, &problem.mesh, bind_skeleton,
                          &problem.skeleton, bind_model, &problem))
        return NULL;
    bind_call call;
    ost_example example;
    bind_begin(&call, NULL);
    bool made = bind_resume(&call, ost_make_example(&problem, &example, &call.memory, &call.error));
    PyObject *arrays = made ? example_to_python(&example, problem.mesh.vertex_count) : NULL;
    ost_memory_release(&call.memory);
    return arrays;
}

PyMethodDef bind_training_functions[] = {
    {"weights_example", weights_example, METH_VARARGS, NULL},
    {0},
};
