/* Blend shapes: sparse deltas, added to a base in given amounts. */
#pragma once
#include "deform/skin.h"

typedef struct {
    int32_t vertex_count, shape_count, entry_count;
    const int32_t *counts;   /* By shape: how many entries it has. */
    const int32_t *vertices; /* By entry, with the shapes end to end. */
    const float *deltas;     /* By entry: x, y and z. */
} ost_sparse_shapes;

/* A delta, and its vertex's index within the span. The two load together as one SIMD vector. */
typedef struct {
    float delta[3];
    int32_t place;
} ost_shape_entry;

/* Blend shapes, packed for evaluation. The entries are sorted by span of vertices and then by
 * shape, so that a span is summed in the first-level cache from one run of memory. The struct is
 * only read once it is built. */
typedef struct {
    int32_t vertex_count, shape_count;
    int32_t *starts; /* By span, then by shape: the first entry. One more gives the end. */
    ost_shape_entry *entries;
} ost_shapes;

OST_MUST_USE ost_status ost_build_shapes(const ost_sparse_shapes *given, ost_shapes *shapes,
                                         ost_memory *memory, ost_error *error);

typedef struct {
    /* The skinning's points and normals are the base. If it has no matrices, nothing is skinned. */
    ost_skinning skinning;
    const ost_shapes *of_points, *of_normals; /* `of_normals` may be NULL. */
    const double *amounts;                    /* By pose, then by shape. */
} ost_morphing;

/* Adds the shapes to the base, and skins the sum in the same pass. */
OST_MUST_USE ost_status ost_morph(const ost_morphing *morphing, ost_memory *memory,
                                  ost_error *error);
