/* The body as solid voxels, each with its depth below the surface. */
#pragma once
#include "placement/proxy.h"

enum { OST_VOXEL_NEIGHBOURS = 26 };

typedef struct {
    ost_vec3 corner; /* The centre of the grid's first cell, in the proxy's frame. */
    double cell_size;
    int32_t sizes[3];
    /* By cell, with x running fastest: its voxel, or -1. The grid's outer cells have none. */
    int32_t *voxel_of;
    /* By neighbour of a cell: the difference of their indices, and their distance in cells. */
    int32_t offsets[OST_VOXEL_NEIGHBOURS];
    double steps[OST_VOXEL_NEIGHBOURS];

    int32_t count;
    int32_t *cells; /* By voxel. */
    double *depths; /* By voxel: the distance in cells to the nearest empty cell. */
} ost_volume;

/* Fills the volume with temporaries of `memory`. A cell is solid if the surface passes through it,
 * or lies on both sides of it along two axes, so that a hole does not empty the body.
 * The solid is then dilated by a cell, which joins shells that nearly touch. */
OST_MUST_USE ost_status ost_build_volume(const ost_proxy *proxy, ost_volume *volume,
                                         ost_memory *memory);

ost_vec3 ost_voxel_centre(const ost_volume *volume, int32_t voxel);

/* Returns the voxel that holds the point, or -1. */
int32_t ost_voxel_at(const ost_volume *volume, ost_vec3 point);
