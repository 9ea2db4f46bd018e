/* Blend shapes: sparse deltas, added to a base in given amounts. */
#pragma once
#include "deform/skin.h"

typedef struct {
    int32_t vertex_count, shape_count, entry_count;
    const int32_t *counts;   /* By shape: how many entries it has. */
    const int32_t *vertices; /* By entry, with the shapes end to end. */
    const float *deltas;     /* (entries, 3). */
} ost_sparse_shapes;

/* A delta and its vertex's place in the span, which load together as one vector. */
typedef struct {
    float delta[3];
    int32_t place;
} ost_shape_entry;

/* Sorted by span of vertices and then by shape, so that a span is summed in the first-level cache
 * from one run of memory. Only read once it is built. */
typedef struct {
    int32_t vertex_count, shape_count;
    int32_t *starts; /* By span, then by shape, and one more. */
    ost_shape_entry *entries;
} ost_shapes;

OST_MUST_USE ost_status ost_build_shapes(const ost_sparse_shapes *given, ost_shapes *shapes,
                                         ost_memory *memory, ost_error *error);

typedef struct {
    /* Its points and normals are the base. With no matrices, nothing is skinned. */
    ost_skinning skinning;
    const ost_shapes *of_points, *of_normals; /* The second may be NULL. */
    const double *amounts;                    /* By pose, then by shape. */
} ost_morphing;

OST_MUST_USE ost_status ost_morph(const ost_morphing *morphing, ost_memory *memory,
                                  ost_error *error);
