/* Measures the body around a point, in the proxy's frame. Rays need no closed or well wound
 * surface, as a winding number would. */
#pragma once
#include "placement/proxy.h"

typedef struct {
    /* The fraction of all directions in which the surface is met: 1 inside a closed body. */
    double enclosure;
    /* The middle of the cross-section and its mean radius. If it is open or wider than the reach,
     * the middle is the point itself and the radius is 0. */
    ost_vec3 middle;
    double radius;
} ost_section;

/* Measures the body at each point, across that point's axis, into caller-owned `sections`. */
OST_MUST_USE ost_status ost_measure_sections(const ost_proxy *proxy, const ost_vec3 *points,
                                             const ost_vec3 *axes, int32_t count, double reach,
                                             ost_section *sections, ost_error *error);

/* Finds each point's nearest point of the surface, into caller-owned `nearest`. */
OST_MUST_USE ost_status ost_project_points(const ost_proxy *proxy, const ost_vec3 *points,
                                           int32_t count, ost_vec3 *nearest, ost_error *error);
