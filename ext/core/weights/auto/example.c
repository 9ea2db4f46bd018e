#include "weights/auto/example.h"

static void find_offsets(const ost_example *example)
{
    const ost_proposal *proposal = &example->proposal;
    const ost_graph *graph = &example->graph;
    for (int32_t n = 0; n < proposal->surface->node_count; n++) {
        int32_t s = graph->sample.cells[n];
        float *offsets = example->offsets + (int64_t)n * OST_MOST_CANDIDATES * OST_LOCAL_TERMS;
        for (int32_t p = graph->first_pair[s]; p < graph->first_pair[s + 1]; p++) {
            float origin[OST_LOCAL_TERMS];
            ost_local_terms(proposal, &graph->summaries, graph->sample.nodes[s], graph->bones[p],
                            origin);
            ost_local_offsets(proposal, graph, n, p, origin, offsets);
            offsets += OST_LOCAL_TERMS;
        }
    }
}

static ost_status run_model(const ost_weights_problem *problem, ost_example *example,
                            ost_memory *memory, ost_error *error)
{
    ost_parameters model;
    OST_TRY(ost_read_parameters(problem->model, problem->model_size, &model, memory, error));
    OST_TRY(ost_check_network(&model, error));
    return ost_run_network(&model, &example->graph, &example->outputs, memory);
}

ost_status ost_make_example(const ost_weights_problem *problem, ost_example *example,
                            ost_memory *memory, ost_error *error)
{
    *example = (ost_example){0};
    const ost_proposal *proposal = &example->proposal;
    example->problem = *problem;
    example->problem.model = NULL;
    OST_TRY(ost_auto_weights_proposal(&example->problem, &example->proposal, memory, error));
    OST_TRY(ost_build_graph(proposal, &example->graph, memory));
    int64_t nodes = proposal->surface->node_count;
    example->offsets = OST_KEEP(memory, float, nodes * OST_MOST_CANDIDATES * OST_LOCAL_TERMS);
    example->ties = OST_KEEP(memory, int32_t, 2 * (int64_t)proposal->ties.count);
    if (memory->failed)
        return OST_NO_MEMORY;
    find_offsets(example);
    for (int64_t t = 0; t < proposal->ties.count; t++) {
        example->ties[2 * t] = proposal->ties.items[t].node;
        example->ties[2 * t + 1] = proposal->ties.items[t].corners[0];
    }
    return problem->model ? run_model(problem, example, memory, error) : OST_OK;
}
