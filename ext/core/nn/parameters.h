/* Reads a model's parameters: a list of dense layers.
 *
 * The file is little-endian. It starts with "OSNN", the format's version and the count of layers,
 * each in 32 bits. A layer is its counts of inputs and outputs in 32 bits, and then its weights as
 * float32, laid out as in ost_dense. */
#pragma once
#include "nn/layers.h"

enum { OST_PARAMETERS_VERSION = 1, OST_WIDEST_LAYER = 1024 };

typedef struct {
    int32_t count;
    ost_dense *layers;
} ost_parameters;

/* Parses a model's file, and checks its sizes and that every weight is finite. The layers are
 * copies, kept in `memory`. */
OST_MUST_USE ost_status ost_read_parameters(const uint8_t *bytes, int64_t size,
                                            ost_parameters *parameters, ost_memory *memory,
                                            ost_error *error);
