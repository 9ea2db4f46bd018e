#include "geom/normals.h"

typedef struct {
    double outwardness; /* Positive if the component's first triangle faces out. */
    int32_t majority;   /* How many more triangles are wound as the first one than against it. */
    int32_t anchor;     /* A node of the component, from which its volume is measured. */
    bool open;
} component;

/* Union-find with parity, over triangles. A link is twice the index of an earlier triangle of the
 * component, plus one if the two are wound against each other. A component's first triangle links
 * to itself. Returns the link from `t` to that first triangle. */
static int32_t link_to_first(int32_t *links, int32_t t)
{
    int32_t against = 0;
    while (links[t] / 2 != t) {
        links[t] = links[links[t] / 2] ^ (links[t] & 1);
        against ^= links[t] & 1;
        t = links[t] / 2;
    }
    return 2 * t + against;
}

/* Sets each triangle's link to twice the number of its component, plus one if it is wound against
 * the component's first triangle. Returns the count of components. */
static int32_t find_components(const ost_surface *surface, bool *against, int32_t *links)
{
    const ost_edges *edges = &surface->edges;
    /* Neighbours that are wound alike run along their shared edge in opposite ways. This has a loop
     * of its own, with no branch, so that its reads of far-apart triangles overlap. */
    for (int32_t e = 0; e < edges->count; e++)
        against[e] = ost_side_start(surface->triangles, edges->sides[edges->first_side[e]]) ==
                     ost_side_start(surface->triangles, edges->sides[edges->first_side[e + 1] - 1]);
    for (int32_t t = 0; t < surface->triangle_count; t++)
        links[t] = 2 * t;
    for (int32_t e = 0; e < edges->count; e++) {
        if (ost_side_count(edges, e) != 2)
            continue;
        const int32_t *sides = edges->sides + edges->first_side[e];
        int32_t a = link_to_first(links, sides[0] / 3), b = link_to_first(links, sides[1] / 3);
        if (a / 2 == b / 2)
            continue;
        int32_t later = a > b ? a : b;
        links[later / 2] = (a + b - later) ^ (later & 1) ^ against[e];
    }
    int32_t count = 0;
    for (int32_t t = 0; t < surface->triangle_count; t++)
        links[t] = links[t] / 2 == t ? 2 * count++ : links[links[t] / 2] ^ (links[t] & 1);
    return count;
}

static void measure_components(const ost_surface *surface, const ost_vec3 *inside,
                               const int32_t *links, component *components)
{
    const ost_edges *edges = &surface->edges;
    for (int32_t e = 0; e < edges->count; e++) {
        for (int32_t i = edges->first_side[e];
             ost_side_count(edges, e) != 2 && i < edges->first_side[e + 1]; i++)
            components[links[edges->sides[i] / 3] / 2].open = true;
    }
    for (int32_t t = 0, seen = 0; t < surface->triangle_count; t++) {
        ost_triangle triangle = surface->triangles[t];
        component *own = &components[links[t] / 2];
        if (links[t] / 2 == seen)
            own->anchor = triangle.v[0], seen++;
        ost_vec3 away = ost_sub(surface->points[triangle.v[0]], surface->points[own->anchor]);
        if (own->open && inside) {
            away = ost_normalize(ost_sub(ost_triangle_centre(surface->points, triangle),
                                         ost_triangle_centre(inside, triangle)));
        }
        int sign = links[t] & 1 ? -1 : 1;
        own->majority += sign;
        own->outwardness +=
            sign * ost_dot(ost_triangle_area_vector(surface->points, triangle), away);
    }
}

ost_status ost_outward_normals(ost_surface *surface, const ost_vec3 *inside, ost_vec3 *normals,
                               ost_memory *memory)
{
    int32_t *links = OST_TEMP(memory, int32_t, surface->triangle_count);
    bool *against = OST_TEMP(memory, bool, surface->edges.count);
    if (memory->failed)
        return OST_NO_MEMORY;
    component *components = OST_TEMP(memory, component, find_components(surface, against, links));
    if (memory->failed)
        return OST_NO_MEMORY;
    measure_components(surface, inside, links, components);

    for (int32_t t = 0; t < surface->triangle_count; t++) {
        const component *own = &components[links[t] / 2];
        int sign = links[t] & 1 ? -1 : 1, outward = own->outwardness < 0 ? -1 : 1;
        /* Either side of an open sheet may be the one meant to be seen. */
        int proper = !own->open || own->majority == 0 ? outward : own->majority > 0 ? 1 : -1;
        if (sign != proper)
            surface->face_faults[surface->source[t]] |= OST_FACE_FLIPPED;
        if (!normals)
            continue;
        ost_triangle triangle = surface->triangles[t];
        ost_vec3 area =
            ost_scale(ost_triangle_area_vector(surface->points, triangle), sign * outward);
        for (int k = 0; k < 3; k++)
            normals[triangle.v[k]] = ost_add(normals[triangle.v[k]], area);
    }
    for (int32_t n = 0; normals && n < surface->node_count; n++)
        normals[n] = ost_normalize(normals[n]);
    return OST_OK;
}
