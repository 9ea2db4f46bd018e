#include "geom/surface.h"

#include "base/groups.h"
#include "geom/weld.h"

/* The weld distance, in the surface's frame: 4 micrometres on a human,
 * or a few steps of a float32. */
static const double WELD_TOLERANCE = 3e-6;

/* A triangle is degenerate if its height is less than this fraction of its longest side. */
static const double THINNEST_TRIANGLE = 1e-6;

static void choose_frame(const ost_mesh *mesh, ost_surface *surface)
{
    ost_box box = ost_empty_box();
    ost_vec3 moment = {0, 0, 0};
    double area = 0;
    for (int32_t t = 0; t < mesh->triangle_count; t++) {
        double part = ost_length(ost_triangle_area_vector(mesh->vertices, mesh->triangles[t])) / 2;
        moment =
            ost_add_scaled(moment, ost_triangle_centre(mesh->vertices, mesh->triangles[t]), part);
        area += part;
        ost_box_include(&box, mesh->vertices[mesh->triangles[t].v[0]]);
    }
    for (int32_t v = 0; area == 0 && v < mesh->vertex_count; v++)
        ost_box_include(&box, mesh->vertices[v]);
    double diagonal = ost_box_diagonal(box);
    if (sqrt(area) > ost_max(1e-12 * diagonal, 1e-60)) {
        surface->origin = ost_scale(moment, 1 / area);
        surface->unit = sqrt(area);
    } else {
        surface->origin = mesh->vertex_count > 0 ? mesh->vertices[0] : moment;
        surface->unit = diagonal > 1e-60 ? diagonal : 1;
    }
}

static void mark_collapsed(ost_surface *surface)
{
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        const int32_t *v = surface->triangles[t].v;
        if (v[0] == v[1] || v[1] == v[2] || v[2] == v[0])
            surface->face_faults[surface->source[t]] |= OST_FACE_DEGENERATE;
    }
}

/* Drops the triangles that have a fault, and returns whether there were any. */
static bool drop_marked(ost_surface *surface)
{
    int32_t before = surface->triangle_count, kept = 0;
    for (int32_t t = 0; t < before; t++) {
        if (surface->face_faults[surface->source[t]])
            continue;
        surface->triangles[kept] = surface->triangles[t];
        surface->source[kept++] = surface->source[t];
    }
    surface->triangle_count = kept;
    return kept < before;
}

/* Two triangles on one edge with the same third corner are duplicates,
 * whichever way each is wound. */
static ost_status mark_duplicates(ost_surface *surface, int32_t vertex_count, ost_memory *memory)
{
    /* By vertex: the last edge that it was opposite, plus one. */
    int32_t *seen_from = OST_TEMP(memory, int32_t, vertex_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    const ost_edges *edges = &surface->edges;
    for (int32_t e = 0; e < edges->count; e++) {
        for (int32_t i = edges->first_side[e]; i < edges->first_side[e + 1]; i++) {
            int32_t side = edges->sides[i], third = ost_side_opposite(surface->triangles, side);
            if (seen_from[third] == e + 1)
                surface->face_faults[surface->source[side / 3]] |= OST_FACE_DUPLICATE;
            seen_from[third] = e + 1;
        }
    }
    return OST_OK;
}

/* Drops collapsed and repeated triangles, and finds the edges of the rest. */
static ost_status clean(ost_surface *surface, int32_t vertex_count, ost_memory *memory)
{
    mark_collapsed(surface);
    drop_marked(surface);
    do {
        OST_TRY(ost_find_edges(surface->triangles, surface->triangle_count, vertex_count,
                               &surface->edges, memory));
        OST_TRY(mark_duplicates(surface, vertex_count, memory));
    } while (drop_marked(surface));
    return OST_OK;
}

static void rename_corners(ost_surface *surface, const int32_t *names)
{
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        for (int k = 0; k < 3; k++)
            surface->triangles[t].v[k] = names[surface->triangles[t].v[k]];
    }
}

static ost_status weld(const ost_mesh *mesh, ost_surface *surface, int32_t *twins,
                       ost_memory *memory)
{
    bool *copied = OST_TEMP(memory, bool, mesh->vertex_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(ost_find_twins(mesh, &surface->edges, WELD_TOLERANCE * surface->unit, twins, copied,
                           memory));
    bool any = false;
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        if (twins[v] == v)
            continue;
        surface->vertex_faults[v] = surface->vertex_faults[twins[v]] = OST_VERTEX_WELDED;
        any = true;
    }
    if (!any)
        return OST_OK;
    /* A component that is a flipped copy of another may have its quads cut along the other
     * diagonal, so it is dropped whole. */
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        if (copied[surface->triangles[t].v[0]])
            surface->face_faults[surface->source[t]] |= OST_FACE_DUPLICATE;
    }
    rename_corners(surface, twins);
    return clean(surface, mesh->vertex_count, memory);
}

/* Nodes keep the order of their vertices, so the edges stay sorted. */
static void number_nodes(const ost_mesh *mesh, ost_surface *surface, const int32_t *twins)
{
    int32_t *node = surface->node;
    ost_edge *ends = surface->edges.ends;
    for (int32_t e = 0; e < surface->edges.count; e++)
        node[ends[e].low] = node[ends[e].high] = 1;
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        if (node[v]) {
            node[v] = surface->node_count++;
            surface->points[node[v]] = ost_to_surface_frame(surface, mesh->vertices[v]);
        } else {
            node[v] = twins[v] == v ? -1 : node[twins[v]];
        }
        if (node[v] < 0)
            surface->vertex_faults[v] |= OST_VERTEX_LOOSE;
    }
    if (surface->node_count == mesh->vertex_count)
        return;
    rename_corners(surface, node);
    for (int32_t e = 0; e < surface->edges.count; e++)
        ends[e] = (ost_edge){node[ends[e].low], node[ends[e].high]};
}

static void find_shells(ost_surface *surface)
{
    for (int32_t n = 0; n < surface->node_count; n++)
        surface->shell[n] = n;
    for (int32_t e = 0; e < surface->edges.count; e++)
        ost_join_sets(surface->shell, surface->edges.ends[e].low, surface->edges.ends[e].high);
    surface->shell_count = ost_number_sets(surface->shell, surface->node_count);
}

/* Marks the faults that stay in the surface, which the solvers are built to tolerate. */
static void note_remaining_faults(const ost_mesh *mesh, ost_surface *surface)
{
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        const int32_t *v = surface->triangles[t].v;
        ost_vec3 a = surface->points[v[0]], b = surface->points[v[1]], c = surface->points[v[2]];
        ost_vec3 ab = ost_sub(b, a), bc = ost_sub(c, b), ca = ost_sub(a, c);
        double longest_squared =
            ost_max(ost_dot(ab, ab), ost_max(ost_dot(bc, bc), ost_dot(ca, ca)));
        if (ost_length(ost_cross(ab, bc)) <= THINNEST_TRIANGLE * longest_squared)
            surface->face_faults[surface->source[t]] |= OST_FACE_DEGENERATE;
    }
    const ost_edges *edges = &surface->edges;
    for (int32_t e = 0; e < edges->count; e++) {
        if (ost_side_count(edges, e) <= 2)
            continue;
        for (int32_t i = edges->first_side[e]; i < edges->first_side[e + 1]; i++) {
            int32_t face = surface->source[edges->sides[i] / 3], k = edges->sides[i] % 3;
            surface->face_faults[face] |= OST_FACE_NON_MANIFOLD;
            surface->vertex_faults[mesh->triangles[face].v[k]] |= OST_VERTEX_NON_MANIFOLD;
            surface->vertex_faults[mesh->triangles[face].v[(k + 1) % 3]] |= OST_VERTEX_NON_MANIFOLD;
        }
    }
}

ost_status ost_build_surface(const ost_mesh *mesh, ost_surface *surface, ost_memory *memory)
{
    *surface = (ost_surface){
        .triangle_count = mesh->triangle_count,
        .points = OST_KEEP(memory, ost_vec3, mesh->vertex_count),
        .triangles = OST_KEEP(memory, ost_triangle, mesh->triangle_count),
        .shell = OST_KEEP(memory, int32_t, mesh->vertex_count),
        .node = OST_KEEP(memory, int32_t, mesh->vertex_count),
        .source = OST_KEEP(memory, int32_t, mesh->triangle_count),
        .vertex_faults = OST_KEEP(memory, uint8_t, mesh->vertex_count),
        .face_faults = OST_KEEP(memory, uint8_t, mesh->triangle_count),
    };
    int32_t *twins = OST_TEMP(memory, int32_t, mesh->vertex_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    OST_TRY(ost_reserve_edges(mesh->triangle_count, &surface->edges, memory));
    for (int32_t t = 0; t < mesh->triangle_count; t++) {
        surface->triangles[t] = mesh->triangles[t];
        surface->source[t] = t;
    }

    choose_frame(mesh, surface);
    OST_TRY(clean(surface, mesh->vertex_count, memory));
    OST_TRY(weld(mesh, surface, twins, memory));
    number_nodes(mesh, surface, twins);
    find_shells(surface);
    note_remaining_faults(mesh, surface);
    return OST_OK;
}

ost_status ost_complete_surface(ost_surface *surface, ost_memory *memory)
{
    surface->shell = OST_KEEP(memory, int32_t, surface->node_count);
    surface->source = OST_KEEP(memory, int32_t, surface->triangle_count);
    surface->face_faults = OST_KEEP(memory, uint8_t, surface->triangle_count);
    OST_TRY(ost_reserve_edges(surface->triangle_count, &surface->edges, memory));
    for (int32_t t = 0; t < surface->triangle_count; t++)
        surface->source[t] = t;
    OST_TRY(clean(surface, surface->node_count, memory));
    find_shells(surface);
    return OST_OK;
}

ost_status ost_find_nodes(const ost_mesh *mesh, int32_t *nodes, int32_t *shells, ost_memory *memory,
                          ost_error *error)
{
    ost_surface surface;
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(ost_build_surface(mesh, &surface, memory));
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        nodes[v] = surface.node[v];
        shells[v] = nodes[v] < 0 ? -1 : surface.shell[nodes[v]];
    }
    return OST_OK;
}
