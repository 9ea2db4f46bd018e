#include "placement/balls.h"

#include "geom/shells.h"

/* A ball's nodes lie within this RMS distance of the sphere, as a fraction of its radius. That
 * allows for a bulging cornea, a sunken iris or a flat back. */
static const double ROUGHEST = 0.13;
enum { FEWEST_NODES = 9 };

/* The sums for Kasa's algebraic fit of a sphere, over offsets d from the shell's centroid. */
typedef struct {
    ost_mat3 covariance; /* The sum of d d'. */
    ost_vec3 skew;       /* The sum of d |d|^2 / 2. */
    double squares;      /* The sum of |d|^2. */
    ost_vec3 centre;
    double radius, misfit;
    bool is_cut; /* The shell goes on beyond the region. */
} sphere_fit;

/* Copies the triangles that have a corner in the region, with their vertices, into temporaries. */
static ost_status crop(const ost_mesh *mesh, ost_vec3 centre, double reach, ost_mesh *part,
                       ost_memory *memory)
{
    bool *inside = OST_TEMP(memory, bool, mesh->vertex_count);
    int32_t *index = OST_TEMP(memory, int32_t, mesh->vertex_count); /* The new one, plus one. */
    int32_t *weld_ids = OST_TEMP(memory, int32_t, mesh->vertex_count);
    ost_vec3 *vertices = OST_TEMP(memory, ost_vec3, mesh->vertex_count);
    ost_triangle *triangles = OST_TEMP(memory, ost_triangle, mesh->triangle_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        ost_vec3 offset = ost_sub(mesh->vertices[v], centre);
        inside[v] = ost_dot(offset, offset) <= reach * reach;
    }
    *part = (ost_mesh){.vertices = vertices, .triangles = triangles, .weld_ids = weld_ids};
    for (int32_t t = 0; t < mesh->triangle_count; t++) {
        const int32_t *corners = mesh->triangles[t].v;
        if (!inside[corners[0]] && !inside[corners[1]] && !inside[corners[2]])
            continue;
        for (int k = 0; k < 3; k++) {
            if (!index[corners[k]]) {
                weld_ids[part->vertex_count] = OST_WELD_BY_POSITION;
                vertices[part->vertex_count] = mesh->vertices[corners[k]];
                index[corners[k]] = ++part->vertex_count;
            }
            triangles[part->triangle_count].v[k] = index[corners[k]] - 1;
        }
        part->triangle_count++;
    }
    return OST_OK;
}

static void fit_spheres(const ost_surface *surface, const ost_shell *shells, sphere_fit *fits)
{
    for (int32_t n = 0; n < surface->node_count; n++) {
        sphere_fit *fit = &fits[surface->shell[n]];
        ost_vec3 offset = ost_sub(surface->points[n], shells[surface->shell[n]].middle);
        ost_add_pair(&fit->covariance, offset, offset);
        fit->skew = ost_add_scaled(fit->skew, offset, ost_dot(offset, offset) / 2);
        fit->squares += ost_dot(offset, offset);
    }
    for (int32_t s = 0; s < surface->shell_count; s++) {
        ost_vec3 shift = ost_mat3_unapply(&fits[s].covariance, fits[s].skew);
        fits[s].centre = ost_add(shells[s].middle, shift);
        fits[s].radius = sqrt(ost_dot(shift, shift) + fits[s].squares / shells[s].node_count);
    }
    for (int32_t n = 0; n < surface->node_count; n++) {
        sphere_fit *fit = &fits[surface->shell[n]];
        double miss = ost_distance(surface->points[n], fit->centre) - fit->radius;
        fit->misfit += miss * miss / shells[surface->shell[n]].node_count;
    }
}

ost_status ost_find_balls(const ost_mesh *mesh, ost_vec3 centre, double reach, ost_ball **balls,
                          int32_t *count, ost_memory *memory, ost_error *error)
{
    ost_mesh part;
    ost_surface surface;
    ost_shell *shells;
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(crop(mesh, centre, reach, &part, memory));
    OST_TRY(ost_build_surface(&part, &surface, memory));
    OST_TRY(ost_measure_shells(&surface, &shells, memory));
    sphere_fit *fits = OST_TEMP(memory, sphere_fit, surface.shell_count);
    *balls = OST_KEEP(memory, ost_ball, surface.shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t v = 0; v < part.vertex_count; v++) {
        if (surface.node[v] >= 0 && ost_distance(part.vertices[v], centre) > reach)
            fits[surface.shell[surface.node[v]]].is_cut = true;
    }
    fit_spheres(&surface, shells, fits);
    *count = 0;
    for (int32_t s = 0; s < surface.shell_count; s++) {
        const sphere_fit *fit = &fits[s];
        if (fit->is_cut || shells[s].node_count < FEWEST_NODES ||
            !(sqrt(fit->misfit) < ROUGHEST * fit->radius))
            continue;
        (*balls)[(*count)++] = (ost_ball){
            ost_add_scaled(surface.origin, fit->centre, surface.unit), fit->radius * surface.unit,
            shells[s].area / (4 * OST_PI * fit->radius * fit->radius),
            ost_add_scaled(surface.origin, shells[s].middle, surface.unit)};
    }
    return OST_OK;
}
