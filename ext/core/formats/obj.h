/* Reads the geometry of a Wavefront OBJ file: one pass counts it, and a second fills the arrays. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "formats/decimal.h"

enum { OST_OBJ_POSITION, OST_OBJ_UV, OST_OBJ_NORMAL, OST_OBJ_TABLES };

/* An o, g, usemtl or mtllib statement, which is left for the caller to read. */
typedef struct {
    int64_t begin, end; /* The statement's range of bytes. */
    int64_t face;       /* The count of the faces before it. */
} ost_obj_label;

typedef struct {
    int32_t row_counts[OST_OBJ_TABLES], face_count, corner_count, label_count;
    bool coloured; /* Every position is followed by a colour. */

    /* Rows of 3, 2 and 3 numbers. In a UV or a normal, a number that is not finite becomes 0. */
    double *tables[OST_OBJ_TABLES];
    double *colours; /* Rows of 3, if `coloured`. */
    int32_t *sizes;  /* By face: its count of corners. Faces with under 3 are left out. */
    /* By table and by corner: the row, counted from 1, or 0 if the corner has none. */
    int32_t *corners[OST_OBJ_TABLES];
    ost_obj_label *labels;
} ost_obj;

static inline int ost_obj_width(int table)
{
    return table == OST_OBJ_UV ? 2 : 3;
}

/* Reads UTF-8 text into arrays that are kept in `memory`. A refusal names the first faulty line. */
OST_MUST_USE ost_status ost_read_obj(ost_text text, ost_obj *obj, ost_memory *memory,
                                     ost_error *error);
