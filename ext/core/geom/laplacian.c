#include "geom/laplacian.h"

static const ost_mollification MOLLIFICATION = {.fraction = 1e-6, .length = 1e-12};
static const double MIN_WEIGHT = 1e-6;

ost_status ost_laplacian_pattern(const ost_surface *surface, ost_symmetric *matrix,
                                 ost_memory *memory)
{
    const ost_edges *edges = &surface->edges;
    *matrix = (ost_symmetric){
        .size = surface->node_count,
        .starts = OST_KEEP(memory, int32_t, surface->node_count + 1),
        .rows = OST_KEEP(memory, int32_t, surface->node_count + edges->count),
        .values = OST_KEEP(memory, double, surface->node_count + edges->count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;

    int32_t entry = 0, e = 0;
    for (int32_t n = 0; n < surface->node_count; n++) {
        matrix->rows[entry++] = n;
        for (; e < edges->count && edges->ends[e].low == n; e++)
            matrix->rows[entry++] = edges->ends[e].high;
        matrix->starts[n + 1] = entry;
    }
    return OST_OK;
}

void ost_measure_triangle(const ost_vec3 *points, ost_triangle triangle, ost_mollification margin,
                          double cotangents[3], double *areas)
{
    double sides[3], squares[3];
    for (int k = 0; k < 3; k++)
        sides[k] = ost_distance(points[triangle.v[k]], points[triangle.v[(k + 1) % 3]]);
    double perimeter = sides[0] + sides[1] + sides[2];
    double slack = perimeter - 2 * ost_max(sides[0], ost_max(sides[1], sides[2]));
    double padding = ost_max(0, ost_max(margin.fraction * perimeter, margin.length) - slack);
    perimeter += 3 * padding;

    double heron = perimeter;
    for (int k = 0; k < 3; k++) {
        sides[k] += padding;
        squares[k] = sides[k] * sides[k];
        heron *= perimeter - 2 * sides[k];
    }
    double area = sqrt(heron) / 4, scale = 1 / (4 * area);
    for (int k = 0; k < 3; k++)
        cotangents[k] = (squares[(k + 1) % 3] + squares[(k + 2) % 3] - squares[k]) * scale;

    /* A table selects the corner's area, since a branch on obtuseness would be mispredicted. */
    int obtuse = ost_min(cotangents[0], ost_min(cotangents[1], cotangents[2])) < 0;
    for (int k = 0; k < 3; k++) {
        int arriving = (k + 2) % 3;
        double voronoi =
            (squares[k] * cotangents[k] + squares[arriving] * cotangents[arriving]) / 8;
        double corner_areas[3] = {voronoi, area / 4, area / 2};
        areas[triangle.v[k]] += corner_areas[obtuse + (cotangents[(k + 1) % 3] < 0)];
    }
}

ost_status ost_laplacian_values(const ost_surface *surface, ost_symmetric *matrix, double *areas,
                                ost_memory *memory)
{
    /* By side: the cotangent of the opposite angle. */
    double *cotangents = OST_TEMP(memory, double, 3 * surface->triangle_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int64_t t = 0; t < surface->triangle_count; t++)
        ost_measure_triangle(surface->points, surface->triangles[t], MOLLIFICATION,
                             cotangents + 3 * t, areas);

    const ost_edges *edges = &surface->edges;
    for (int32_t e = 0; e < edges->count; e++) {
        double weight = 0;
        for (int32_t i = edges->first_side[e]; i < edges->first_side[e + 1]; i++)
            weight += cotangents[edges->sides[i]] / 2;
        weight = ost_max(weight, MIN_WEIGHT);
        ost_edge ends = edges->ends[e];
        /* Edge e is stored after the diagonal entries of columns 0 to ends.low. */
        matrix->values[e + ends.low + 1] = -weight;
        *ost_diagonal(matrix, ends.low) += weight;
        *ost_diagonal(matrix, ends.high) += weight;
    }
    return OST_OK;
}
