/* A z-buffer rasteriser, for previews where there is no GPU or window. */
#pragma once
#include "base/memory.h"
#include "geom/mesh.h"

typedef struct {
    int32_t width, height;
    uint8_t *pixels; /* RGB, by rows from the top. */
} ost_picture;

/* Draws both sides of every face over the picture, lit from over the viewer's left shoulder.
 *   mesh     in pixels: x to the right, y down, z towards the viewer; weld_ids are not used
 *   colours  by vertex: red, green and blue from 0 to 1 */
OST_MUST_USE ost_status ost_draw_mesh(const ost_mesh *mesh, const ost_vec3 *colours,
                                      const ost_picture *picture, ost_memory *memory,
                                      ost_error *error);
