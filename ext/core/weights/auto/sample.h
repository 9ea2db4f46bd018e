/* A bounded sample of the surface's nodes, for the model to run on. Every node belongs to the cell
 * of one sample: the nearest along the surface, so that no cell reaches across a gap. Only among
 * thousands of shells are some left without a sample, and those join the cell nearest to them. */
#pragma once
#include "nn/layers.h"
#include "weights/auto/proposal.h"

typedef struct {
    int32_t count;
    int32_t *nodes; /* By sample. */
    int32_t *cells; /* By node: its sample. */
    float *areas;   /* By sample: of its cell. */
    float *contact; /* By sample: the share of its cell's area that has a tie. */

    /* Between samples, with rows that sum to 1 or are empty. */
    ost_pooling adjacent; /* Cells that share an edge, and the cell itself. */
    ost_pooling touching; /* Cells that a tie joins. */
} ost_sample;

/* A mesh of a few hundred nodes is taken whole. The choice goes by the order of the nodes and by
 * ratios of areas, so it does not depend on units or placement. */
OST_MUST_USE ost_status ost_sample_surface(const ost_proposal *proposal, ost_sample *sample,
                                           ost_memory *memory);
