#include "weights/auto/visibility.h"

/* How far a flat shell may leave its plane, and the height of its wall, as fractions of the square
 * root of its area. The wall must span the offset between layers of art and their bones, yet let a
 * ray from a hair card to the skull rise over it. */
static const double FLATNESS = 1e-4, WALL_HEIGHT = 0.05;

typedef struct {
    ost_vec3 point, normal; /* A corner and the normal of the shell's largest triangle. */
    double largest, area;
    bool bent;
} plane;

static void fit_planes(const ost_surface *surface, plane *planes)
{
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        ost_triangle triangle = surface->triangles[t];
        plane *shell = &planes[surface->shell[triangle.v[0]]];
        ost_vec3 normal = ost_triangle_area_vector(surface->points, triangle);
        double area = ost_length(normal) / 2;
        shell->area += area;
        if (area > shell->largest)
            *shell = (plane){surface->points[triangle.v[0]], ost_normalize(normal), area,
                             shell->area, false};
    }
    for (int32_t n = 0; n < surface->node_count; n++) {
        plane *shell = &planes[surface->shell[n]];
        double height = ost_dot(ost_sub(surface->points[n], shell->point), shell->normal);
        shell->bent |= height * height >= FLATNESS * FLATNESS * shell->area;
    }
}

static bool needs_wall(const ost_surface *surface, const plane *planes, int32_t edge)
{
    return ost_side_count(&surface->edges, edge) == 1 &&
           !planes[surface->shell[surface->edges.ends[edge].low]].bent;
}

static ost_status build_walls(const ost_surface *surface, ost_bvh *walls, ost_memory *memory)
{
    plane *planes = OST_TEMP(memory, plane, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    fit_planes(surface, planes);
    int64_t count = 0;
    for (int32_t e = 0; e < surface->edges.count; e++)
        count += needs_wall(surface, planes, e);
    if (count > OST_MAX_ELEMENTS)
        return OST_NO_MEMORY;

    ost_vec3 *points = OST_KEEP(memory, ost_vec3, 4 * count);
    int32_t *groups = OST_KEEP(memory, int32_t, 4 * count);
    ost_triangle *triangles = OST_KEEP(memory, ost_triangle, 2 * count);
    if (memory->failed)
        return OST_NO_MEMORY;
    *walls = (ost_bvh){.points = points, .triangles = triangles, .groups = groups};
    for (int32_t e = 0; e < surface->edges.count; e++) {
        if (!needs_wall(surface, planes, e))
            continue;
        ost_edge ends = surface->edges.ends[e];
        int32_t shell = surface->shell[ends.low], p = 2 * walls->triangle_count;
        ost_vec3 up = ost_scale(planes[shell].normal, WALL_HEIGHT * sqrt(planes[shell].area));
        for (int k = 0; k < 4; k++) {
            ost_vec3 foot = surface->points[k < 2 ? ends.low : ends.high];
            points[p + k] = ost_add_scaled(foot, up, k % 2 ? 1 : -1);
            groups[p + k] = shell;
        }
        triangles[walls->triangle_count++] = (ost_triangle){{p, p + 1, p + 2}};
        triangles[walls->triangle_count++] = (ost_triangle){{p + 1, p + 3, p + 2}};
    }
    return ost_build_bvh(walls, memory);
}

ost_status ost_build_visibility(const ost_surface *surface, ost_visibility *visibility,
                                ost_memory *memory)
{
    visibility->surface = (ost_bvh){
        .points = surface->points,
        .triangles = surface->triangles,
        .triangle_count = surface->triangle_count,
        .groups = surface->shell,
    };
    OST_TRY(ost_build_bvh(&visibility->surface, memory));
    visibility->walls = (ost_bvh){0};
    return ost_is_closed(&surface->edges) ? OST_OK
                                          : build_walls(surface, &visibility->walls, memory);
}

bool ost_is_visible_from(const ost_visibility *visibility, int32_t node, ost_vec3 target)
{
    ost_ray ray = {visibility->surface.points[node], target, visibility->surface.groups[node], node,
                   OST_MAX_RAY_STEPS};
    return !ost_ray_is_blocked(&visibility->surface, &ray) &&
           !ost_is_walled_off(visibility, node, target);
}

bool ost_is_walled_off(const ost_visibility *visibility, int32_t node, ost_vec3 target)
{
    ost_ray ray = {visibility->surface.points[node], target, visibility->surface.groups[node], -1,
                   OST_MAX_RAY_STEPS};
    return visibility->walls.triangle_count > 0 && ost_ray_is_blocked(&visibility->walls, &ray);
}

int32_t ost_occluding_shell(const ost_visibility *visibility, int32_t node, ost_vec3 target,
                            ost_shell_choice choice)
{
    const ost_bvh *bvh = &visibility->surface;
    ost_ray ray = {bvh->points[node], target, OST_ANY_GROUP, node, OST_MAX_RAY_STEPS};
    int32_t hit =
        choice == OST_FIRST_SHELL ? ost_first_hit(bvh, &ray).triangle : ost_any_hit(bvh, &ray);
    return hit < 0 ? -1 : bvh->groups[bvh->triangles[hit].v[0]];
}

/* The rays go through the corners of a dodecahedron, which spreads them evenly. */
double ost_enclosure(const ost_bvh *surface, ost_vec3 point)
{
    const double golden = 1.618033988749895, reach = 100;
    int blocked = 0;
    for (int i = 0; i < 20; i++) {
        double a = i & 1 ? -1 : 1, b = i & 2 ? -1 : 1;
        ost_vec3 directions[5] = {{a, b, 1},
                                  {a, b, -1},
                                  {0, a / golden, b * golden},
                                  {a / golden, b * golden, 0},
                                  {a * golden, 0, b / golden}};
        ost_ray ray = {point, ost_add_scaled(point, directions[i / 4], reach), OST_ANY_GROUP, -1,
                       0};
        blocked += ost_ray_is_blocked(surface, &ray);
    }
    return blocked / 20.0;
}
