/* A bounded sample of the surface's nodes, for the model to run on. Every node belongs to the
 * geodesic Voronoi cell of one sample, so that no cell reaches across a gap. Only among thousands
 * of shells are some shells left without a sample,
 * and each of those joins the cell nearest to it. */
#pragma once
#include "nn/layers.h"
#include "weights/auto/proposal.h"

typedef struct {
    int32_t count;
    int32_t *nodes; /* By sample: its node. */
    int32_t *cells; /* By node: its sample. */
    float *areas;   /* By sample: the area of its cell. */
    float *contact; /* By sample: the fraction of its cell's area that has a tie. */

    /* The two poolings link samples to samples, with rows that sum to 1 or are empty. */
    /* Links a cell to itself, and to the cells that an edge joins it to. */
    ost_pooling adjacent;
    ost_pooling touching; /* Links the cells that a tie joins. */
} ost_sample;

/* Chooses the samples and their cells. On a mesh of a few hundred nodes, every node is a sample.
 * The choice depends on the order of the nodes and on ratios of areas,
 * and so not on units or placement. */
OST_MUST_USE ost_status ost_sample_surface(const ost_proposal *proposal, ost_sample *sample,
                                           ost_memory *memory);
