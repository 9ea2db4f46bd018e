#include "geom/triangulate.h"

#include "base/check.h"

/* What is left of a polygon, as a ring of its corners. */
typedef struct {
    const ost_vec3 *vertices;
    const int32_t *corners;
    int32_t *next, *previous;
    ost_vec3 normal;
    /* The corners that were not convex at the start. Only these can lie inside an ear. */
    int32_t *reflex;
    int32_t reflex_count;
} ring;

static ost_vec3 at(const ring *polygon, int32_t corner)
{
    return polygon->vertices[polygon->corners[corner]];
}

static double orientation(const ring *polygon, ost_vec3 a, ost_vec3 b, ost_vec3 c)
{
    return ost_dot(ost_area_vector(a, b, c), polygon->normal);
}

static bool is_convex(const ring *polygon, int32_t corner)
{
    return orientation(polygon, at(polygon, polygon->previous[corner]), at(polygon, corner),
                       at(polygon, polygon->next[corner])) > 0;
}

static bool is_ear(const ring *polygon, int32_t corner)
{
    if (!is_convex(polygon, corner))
        return false;
    ost_vec3 a = at(polygon, polygon->previous[corner]), b = at(polygon, corner);
    ost_vec3 c = at(polygon, polygon->next[corner]);
    for (int32_t d = 0; d < polygon->reflex_count; d++) {
        ost_vec3 p = at(polygon, polygon->reflex[d]);
        bool inside = orientation(polygon, a, b, p) >= 0 && orientation(polygon, b, c, p) >= 0 &&
                      orientation(polygon, c, a, p) >= 0;
        if (inside && ost_distance(p, a) > 0 && ost_distance(p, b) > 0 && ost_distance(p, c) > 0)
            return false;
    }
    return true;
}

static void link_corners(ring *polygon, int32_t size)
{
    polygon->normal = (ost_vec3){0, 0, 0};
    for (int32_t c = 0; c < size; c++) {
        polygon->next[c] = c + 1 < size ? c + 1 : 0;
        polygon->previous[c] = c > 0 ? c - 1 : size - 1;
        ost_vec3 fan =
            ost_area_vector(at(polygon, 0), at(polygon, c), at(polygon, polygon->next[c]));
        polygon->normal = ost_add(polygon->normal, fan);
    }
    polygon->reflex_count = 0;
    for (int32_t c = 0; c < size; c++) {
        if (!is_convex(polygon, c))
            polygon->reflex[polygon->reflex_count++] = c;
    }
}

static void clip_ears(ring *polygon, int32_t size, ost_triangle *triangles)
{
    link_corners(polygon, size);
    /* A quad takes its shorter diagonal. A square takes the first, whatever the rounding. */
    int32_t corner = 1;
    if (size == 4 && ost_distance(at(polygon, 1), at(polygon, 3)) <
                         0.9999 * ost_distance(at(polygon, 0), at(polygon, 2)))
        corner = 0;

    /* A self-intersecting polygon may have no ear.
     * The budget bounds the search for ears on a huge polygon. */
    int64_t budget = 50000000;
    for (int32_t left = size; left >= 3; left--) {
        for (int32_t tried = 0; left > 3 && tried < left && budget > 0; tried++) {
            budget -= polygon->reflex_count + 1;
            if (is_ear(polygon, corner))
                break;
            corner = polygon->next[corner];
        }
        int32_t before = polygon->previous[corner], after = polygon->next[corner];
        const int32_t *corners = polygon->corners;
        *triangles++ = (ost_triangle){{corners[before], corners[corner], corners[after]}};
        polygon->next[before] = after;
        polygon->previous[after] = before;
        corner = polygon->next[after];
    }
}

static ost_status check_polygons(const ost_polygons *polygons, int32_t vertex_count,
                                 int32_t *largest, ost_error *error)
{
    int32_t used = 0;
    for (int32_t f = 0; f < polygons->count; f++) {
        int32_t size = polygons->sizes[f];
        if (size < 3 || size > polygons->corner_count - used)
            return OST_REJECT(error, "faces[%d] has %d corners; a face needs 3 or more", f, size);
        for (; size > 0; size--, used++) {
            int32_t vertex = polygons->corners[used];
            if (vertex < 0 || vertex >= vertex_count)
                return OST_REJECT(
                    error, "faces[%d] holds index %d, but there are %d vertices, counted from 0", f,
                    vertex, vertex_count);
        }
        *largest = polygons->sizes[f] > *largest ? polygons->sizes[f] : *largest;
    }
    return OST_OK;
}

ost_status ost_triangulate(const ost_vec3 *vertices, int32_t vertex_count,
                           const ost_polygons *polygons, ost_triangle *triangles,
                           ost_memory *memory, ost_error *error)
{
    int32_t largest = 0;
    OST_TRY(ost_check_finite("vertices", (const double *)vertices, vertex_count, 3, error));
    OST_TRY(check_polygons(polygons, vertex_count, &largest, error));
    ring polygon = {.vertices = vertices, .corners = polygons->corners};
    polygon.next = OST_TEMP(memory, int32_t, largest);
    polygon.previous = OST_TEMP(memory, int32_t, largest);
    polygon.reflex = OST_TEMP(memory, int32_t, largest);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t f = 0; f < polygons->count; f++) {
        int32_t size = polygons->sizes[f];
        clip_ears(&polygon, size, triangles);
        polygon.corners += size;
        triangles += size - 2;
    }
    return OST_OK;
}
