#include "geom/normals.h"

typedef struct {
    ost_surface *surface;
    int32_t *across; /* By side: the other side of its edge plus one, or 0 at a patch's border. */
    int8_t *sign;    /* By triangle: 1 if wound as its patch's first, -1 if not, 0 if unvisited. */
    int32_t *patch;  /* The triangles of the patch in hand. */
    int32_t patch_size;
    bool closed;
} walk;

static void pair_sides(walk *state)
{
    const ost_edges *edges = &state->surface->edges;
    for (int32_t e = 0; e < edges->count; e++) {
        if (ost_side_count(edges, e) != 2)
            continue;
        const int32_t *sides = edges->sides + edges->first_side[e];
        state->across[sides[0]] = sides[1] + 1;
        state->across[sides[1]] = sides[0] + 1;
    }
}

static void grow_patch(walk *state, int32_t seed)
{
    const ost_triangle *triangles = state->surface->triangles;
    state->patch[0] = seed;
    state->patch_size = 1;
    state->sign[seed] = 1;
    state->closed = true;
    for (int32_t i = 0; i < state->patch_size; i++) {
        int32_t t = state->patch[i];
        for (int k = 0; k < 3; k++) {
            int32_t other = state->across[3 * t + k] - 1;
            state->closed &= other >= 0;
            if (other < 0 || state->sign[other / 3])
                continue;
            /* Neighbours that are wound alike run along their shared edge in opposite ways. */
            bool alike = ost_side_start(triangles, other) != triangles[t].v[k];
            state->sign[other / 3] = (int8_t)(alike ? state->sign[t] : -state->sign[t]);
            state->patch[state->patch_size++] = other / 3;
        }
    }
}

/* 1 if the patch's first triangle faces out, else -1. */
static int outward_sign(const walk *state, const ost_vec3 *inside)
{
    const ost_surface *surface = state->surface;
    ost_vec3 anchor = surface->points[surface->triangles[state->patch[0]].v[0]];
    double total = 0;
    for (int32_t i = 0; i < state->patch_size; i++) {
        ost_triangle triangle = surface->triangles[state->patch[i]];
        ost_vec3 away = ost_sub(surface->points[triangle.v[0]], anchor);
        if (!state->closed) {
            away = ost_normalize(ost_sub(ost_triangle_centre(surface->points, triangle),
                                         ost_triangle_centre(inside, triangle)));
        }
        total += state->sign[state->patch[i]] *
                 ost_dot(ost_triangle_area_vector(surface->points, triangle), away);
    }
    return total < 0 ? -1 : 1;
}

static void add_patch_normals(const walk *state, int outward, ost_vec3 *normals)
{
    ost_surface *surface = state->surface;
    int32_t majority = 0;
    for (int32_t i = 0; i < state->patch_size; i++)
        majority += state->sign[state->patch[i]];
    /* Either side of an open sheet may be the one meant to be seen. */
    int proper = state->closed || majority == 0 ? outward : majority > 0 ? 1 : -1;

    for (int32_t i = 0; i < state->patch_size; i++) {
        int32_t t = state->patch[i];
        if (state->sign[t] != proper)
            surface->face_faults[surface->source[t]] |= OST_FACE_FLIPPED;
        ost_triangle triangle = surface->triangles[t];
        ost_vec3 area = ost_triangle_area_vector(surface->points, triangle);
        for (int k = 0; k < 3; k++) {
            ost_vec3 *normal = &normals[triangle.v[k]];
            *normal = ost_add_scaled(*normal, area, state->sign[t] * outward);
        }
    }
}

ost_status ost_outward_normals(ost_surface *surface, const ost_vec3 *inside, ost_vec3 *normals,
                               ost_memory *memory)
{
    walk state = {
        .surface = surface,
        .across = OST_TEMP(memory, int32_t, 3 * surface->triangle_count),
        .sign = OST_TEMP(memory, int8_t, surface->triangle_count),
        .patch = OST_TEMP(memory, int32_t, surface->triangle_count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;

    pair_sides(&state);
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        if (state.sign[t])
            continue;
        grow_patch(&state, t);
        add_patch_normals(&state, outward_sign(&state, inside), normals);
    }
    for (int32_t n = 0; n < surface->node_count; n++)
        normals[n] = ost_normalize(normals[n]);
    return OST_OK;
}
