#include "deform/wrap.h"

#include <string.h>

#include "base/check.h"
#include "math/mat3.h"

static const double MIN_GAP = 1e-5, MAX_GAP = 0.3;
/* How far one lip may penetrate the other, in the source's frame: 3 mm on a human. */
static const double MAX_PENETRATION = 0.002;
/* A shell of the target lies on the source if the mean cosine between their
 * normals is above this. */
static const double ALIGNED_COSINE = 0.6;
/* The factor on the stiffness of a spring to a face that points the opposite way. */
static const double OPPOSED_STIFFNESS = 1e-9;

/* Writes area-weighted unit normals into `normals`, which must be zero on entry.
 * Both arrays are by node. */
static void find_normals(const ost_surface *surface, const ost_vec3 *points, ost_vec3 *normals)
{
    for (int32_t t = 0; t < surface->triangle_count; t++) {
        const int32_t *v = surface->triangles[t].v;
        ost_vec3 area = ost_area_vector(points[v[0]], points[v[1]], points[v[2]]);
        for (int k = 0; k < 3; k++)
            normals[v[k]] = ost_add(normals[v[k]], area);
    }
    for (int32_t n = 0; n < surface->node_count; n++)
        normals[n] = ost_normalize(normals[n]);
}

static ost_vec3 interpolate(const ost_surface_point *surface_point, const ost_vec3 *field)
{
    ost_vec3 sum = {0, 0, 0};
    for (int k = 0; k < 3; k++)
        sum =
            ost_add_scaled(sum, field[surface_point->triangle.v[k]], surface_point->barycentric[k]);
    return sum;
}

/* The point of the source that a point of the target is bound to. Where two lips meet, the nearest
 * point may be on the wrong lip. The right lip then lies just behind, against the normal. */
static ost_surface_point find_surface_point(const ost_wrap *wrap, const ost_bvh *bvh,
                                            ost_vec3 point, ost_vec3 normal)
{
    ost_surface_point surface_point = ost_nearest_surface_point(bvh, point);
    if (ost_dot(normal, interpolate(&surface_point, wrap->normals)) >= 0 ||
        ost_length(surface_point.offset) > MAX_PENETRATION)
        return surface_point;
    ost_surface_point other =
        ost_nearest_surface_point(bvh, ost_add_scaled(point, normal, -MAX_PENETRATION));
    other.offset = ost_add_scaled(other.offset, normal, MAX_PENETRATION);
    bool alike = ost_dot(normal, interpolate(&other, wrap->normals)) > ALIGNED_COSINE;
    return alike && ost_length(other.offset) < MAX_PENETRATION ? other : surface_point;
}

static ost_status find_surface_points(ost_wrap *wrap, const ost_mesh *target,
                                      const ost_vec3 *normals, ost_memory *memory)
{
    int32_t longest = wrap->source.shell_count > wrap->target.node_count ? wrap->source.shell_count
                                                                         : wrap->target.node_count;
    bool *all = OST_TEMP(memory, bool, longest);
    wrap->binding = OST_KEEP(memory, int32_t, target->vertex_count);
    wrap->surface_points = OST_KEEP(memory, ost_surface_point, target->vertex_count);
    wrap->points = OST_KEEP(memory, ost_vec3, target->vertex_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    memset(all, true, (size_t)longest);
    ost_bvh bvh;
    OST_TRY(ost_build_shell_bvh(&wrap->source, all, &bvh, memory));
    OST_TRY(ost_cut_patch(&wrap->target, all, 1, &wrap->patch, memory));
    for (int32_t v = 0, next = wrap->patch.count; v < target->vertex_count; v++) {
        int32_t node = wrap->target.node[v];
        int32_t binding = wrap->binding[v] = node < 0 ? next++ : wrap->patch.of_node[node];
        wrap->points[binding] = ost_to_surface_frame(&wrap->source, target->vertices[v]);
        wrap->surface_points[binding] = find_surface_point(
            wrap, &bvh, wrap->points[binding], node < 0 ? (ost_vec3){0, 0, 0} : normals[node]);
        wrap->least_gap = ost_min(
            wrap->least_gap, ost_length(wrap->surface_points[binding].offset) * wrap->source.unit);
    }
    return OST_OK;
}

/* Of one shell of the target: its count of nodes, the sum of the cosines between its normals and
 * the source's, and 1 over its least gap to the source. */
typedef struct {
    double count, facing, closeness;
} shell_fit;

static ost_status find_stiffness(ost_wrap *wrap, const ost_vec3 *normals, ost_memory *memory)
{
    const ost_surface *target = &wrap->target;
    double *stiffness = OST_KEEP(memory, double, wrap->patch.count);
    shell_fit *fits = OST_TEMP(memory, shell_fit, target->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < wrap->patch.count; m++) {
        int32_t node = wrap->patch.node[m];
        shell_fit *fit = &fits[target->shell[node]];
        stiffness[m] = ost_dot(normals[node],
                               ost_normalize(interpolate(&wrap->surface_points[m], wrap->normals)));
        fit->count++, fit->facing += stiffness[m];
        fit->closeness =
            ost_max(fit->closeness,
                    1 / ost_clamp(ost_length(wrap->surface_points[m].offset), MIN_GAP, MAX_GAP));
    }
    for (int32_t m = 0; m < wrap->patch.count; m++) {
        shell_fit fit = fits[target->shell[wrap->patch.node[m]]];
        double gap = ost_clamp(ost_length(wrap->surface_points[m].offset), MIN_GAP, MAX_GAP);
        double confidence = pow(ost_min(1, (1.5 / fit.closeness + 1e-3) / gap), 4);
        if (fabs(fit.facing) > ALIGNED_COSINE * fit.count)
            confidence = stiffness[m] * fit.facing < 0 ? OPPOSED_STIFFNESS : 1;
        stiffness[m] = confidence * pow(target->unit / wrap->source.unit / gap, 2);
    }
    wrap->system = (ost_polyharmonic){.patch = &wrap->patch, .order = 1, .stiffness = stiffness};
    return OST_OK;
}

ost_status ost_build_wrap(const ost_mesh *source, const ost_mesh *target, ost_wrap *wrap,
                          ost_progress *progress, ost_memory *memory, ost_error *error)
{
    *wrap = (ost_wrap){.source_vertices = source->vertex_count,
                       .target_vertices = target->vertex_count,
                       .least_gap = INFINITY};
    OST_TRY(ost_check_mesh(source, error));
    OST_TRY(ost_check_mesh(target, error));
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(ost_build_surface(source, &wrap->source, memory));
    if (wrap->source.node_count == 0)
        return OST_REJECT(error, "the source mesh has no face to take shapes from");
    wrap->normals = OST_KEEP(memory, ost_vec3, wrap->source.node_count);
    OST_TRY(ost_build_surface(target, &wrap->target, memory));
    ost_vec3 *normals = OST_TEMP(memory, ost_vec3, wrap->target.node_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    find_normals(&wrap->target, wrap->target.points, normals);
    find_normals(&wrap->source, wrap->source.points, wrap->normals);
    OST_TRY(find_surface_points(wrap, target, normals, memory));
    OST_TRY(find_stiffness(wrap, normals, memory));
    ost_rewind_memory(memory, start);
    return ost_factor_polyharmonic(&wrap->system, progress, memory, error);
}

/* An affine displacement: `shift` plus `linear` times the point. */
typedef struct {
    ost_vec3 shift;
    ost_mat3 linear;
} affine_displacement;

/* The source's translation at a binding's surface point, with the rotation of the source's normal
 * about that point. */
static affine_displacement source_displacement(const ost_wrap *wrap, int32_t binding,
                                               const ost_vec3 *displacements,
                                               const ost_vec3 *normals)
{
    const ost_surface_point *surface_point = &wrap->surface_points[binding];
    ost_vec3 before = ost_normalize(interpolate(surface_point, wrap->normals)),
             after = ost_normalize(interpolate(surface_point, normals));
    affine_displacement affine = {interpolate(surface_point, displacements),
                                  {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}};
    if (ost_dot(before, after) <= -0.5 || ost_distance(before, after) == 0)
        return affine;
    affine.linear = ost_mat3_compose(ost_quat_arc(before, after), (ost_vec3){1, 1, 1});
    affine.linear.x.x -= 1, affine.linear.y.y -= 1, affine.linear.z.z -= 1;
    affine.shift = ost_sub(
        affine.shift,
        ost_mat3_apply(&affine.linear, ost_sub(wrap->points[binding], surface_point->offset)));
    return affine;
}

static ost_status inpaint(const ost_wrap *wrap, affine_displacement *displacements,
                          ost_memory *memory)
{
    ost_polyharmonic_space space;
    ost_vec4 *loads = OST_TEMP(memory, ost_vec4, wrap->patch.count);
    OST_TRY(ost_reserve_polyharmonic(&wrap->system, &space, memory));
    for (size_t first = 0; first < sizeof(affine_displacement); first += sizeof(ost_vec4)) {
        for (int32_t m = 0; m < wrap->patch.count; m++) {
            memcpy(&loads[m], (char *)&displacements[m] + first, sizeof(ost_vec4));
            loads[m] = ost_vec4_scale(loads[m], ost_spring(&wrap->system, m));
        }
        ost_solve_polyharmonic(&wrap->system, loads, &space);
        for (int32_t m = 0; m < wrap->patch.count; m++)
            memcpy((char *)&displacements[m] + first, &space.values[m], sizeof(ost_vec4));
    }
    return OST_OK;
}

ost_status ost_apply_wrap(const ost_wrap *wrap, const ost_vec3 *displacements,
                          ost_vec3 *transferred, ost_memory *memory, ost_error *error)
{
    const ost_surface *source = &wrap->source;
    OST_TRY(
        ost_check_finite("deltas", (const double *)displacements, wrap->source_vertices, 3, error));
    ost_vec3 *by_node = OST_TEMP(memory, ost_vec3, 3 * (int64_t)source->node_count);
    affine_displacement *targets = OST_TEMP(memory, affine_displacement, wrap->target_vertices);
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_vec3 *moved = by_node + source->node_count, *normals = moved + source->node_count;
    for (int32_t v = 0; v < wrap->source_vertices; v++) {
        if (source->node[v] >= 0)
            by_node[source->node[v]] = ost_scale(displacements[v], 1 / source->unit);
    }
    for (int32_t n = 0; n < source->node_count; n++)
        moved[n] = ost_add(source->points[n], by_node[n]);
    find_normals(source, moved, normals);
    for (int32_t v = 0; v < wrap->target_vertices; v++)
        targets[wrap->binding[v]] = source_displacement(wrap, wrap->binding[v], by_node, normals);
    if (wrap->patch.count > 0)
        OST_TRY(inpaint(wrap, targets, memory));
    for (int32_t v = 0; v < wrap->target_vertices; v++) {
        const affine_displacement *affine = &targets[wrap->binding[v]];
        transferred[v] = ost_scale(
            ost_add(affine->shift, ost_mat3_apply(&affine->linear, wrap->points[wrap->binding[v]])),
            source->unit);
    }
    return OST_OK;
}
