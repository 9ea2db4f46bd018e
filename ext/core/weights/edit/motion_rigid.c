#include "weights/edit/motion_rigid.h"

#include "math/fit.h"

/* SHEARED and DRAGGED are the least departures from a rigid motion that are faults. A skull may
 * also shear by HEAD_SHEAR times its radius. */
static const double SHEARED = 0.006, DRAGGED = 0.003, HEAD_SHEAR = 0.15;
/* The neck's weight may reach into the skull by this fraction of the skull's mean height. */
static const double NECK_MARGIN = 0.5;
/* A shell that a hand moves is a held prop, and no hand or glove, if its mean distance to the bones
 * is over HELD_OFF, and over HELD_GIRTH times the square root of its area. */
static const double HELD_OFF = 0.03, HELD_GIRTH = 0.3;
/* An eye may move the surface within BALL_RADII radii of its ball, or within EYE_SPACING times the
 * distance to the next eye, whichever is farther. */
static const double BALL_RADII = 1.7, EYE_SPACING = 0.45;
/* An eye needs CARRIED of a shell's weight to make it an eyeball. A head, a hand or a prop's joint
 * needs MOSTLY. */
static const double CARRIED = 0.8, MOSTLY = 0.5;

typedef struct {
    double area, on_part[OST_PARTS];
    /* The area-weighted sum of the distances from the shell to the bones that move it. */
    double bone_distance;
    double eye_radius; /* The shell's greatest distance from its eye joint. */
    int32_t eye;
} shell_survey;

static double weight_on_head(const ost_moving_skin *skin, int32_t node)
{
    return ost_weight_on_part(skin, node, OST_PART_HEAD) +
           ost_weight_on_part(skin, node, OST_PART_EYE) +
           ost_weight_on_part(skin, node, OST_PART_JAW);
}

static void find_skull(const ost_moving_skin *skin, ost_rigid_parts *parts)
{
    const ost_motion_check *check = skin->check;
    ost_vec3 pivot = skin->pivots[check->head];
    ost_vec3 normal = check->skull_axis;
    double area = 1e-300, over_base = 0, over_pivot = 0;
    for (int32_t n = 0; n < skin->surface.node_count; n++) {
        ost_vec3 offset = ost_sub(skin->surface.points[n], pivot);
        parts->on_skull[n] = ost_dot(offset, normal) > 0 && weight_on_head(skin, n) > MOSTLY;
        if (parts->on_skull[n]) {
            area += skin->areas[n];
            over_base += skin->areas[n] * ost_dot(offset, normal);
            over_pivot += skin->areas[n] * ost_length(offset);
        }
    }
    parts->skull_radius = over_pivot / area;
    for (int32_t n = 0; n < skin->surface.node_count; n++)
        parts->on_skull[n] &= ost_dot(ost_sub(skin->surface.points[n], pivot), normal) >
                              NECK_MARGIN * over_base / area;
}

static double distance_to_bones(const ost_moving_skin *skin, int32_t node)
{
    ost_row row = ost_row_of(&skin->rows, node);
    ost_vec3 point = skin->surface.points[node];
    double least = row.count ? INFINITY : 0;
    for (int32_t i = 0; i < row.count; i++) {
        int32_t joint = row.items[i].joint;
        ost_vec3 tail = ost_to_surface_frame(&skin->surface, skin->skeleton->tails[joint]);
        least = ost_min(
            least, ost_distance(point, ost_nearest_on_segment(point, skin->pivots[joint], tail)));
    }
    return least;
}

static void survey_shells(const ost_moving_skin *skin, shell_survey *shells)
{
    for (int32_t s = 0; s < skin->surface.shell_count; s++)
        shells[s] = (shell_survey){.area = 1e-300, .eye = -1};
    for (int32_t n = 0; n < skin->surface.node_count; n++) {
        shell_survey *shell = &shells[skin->surface.shell[n]];
        ost_row row = ost_row_of(&skin->rows, n);
        shell->area += skin->areas[n];
        shell->bone_distance += skin->areas[n] * distance_to_bones(skin, n);
        for (int32_t i = 0; i < row.count; i++)
            shell->on_part[skin->check->parts[row.items[i].joint]] +=
                skin->areas[n] * row.items[i].value;
        if (row.count && skin->check->parts[row.items[0].joint] == OST_PART_EYE) {
            shell->eye = row.items[0].joint;
            shell->eye_radius = ost_max(
                shell->eye_radius, ost_distance(skin->surface.points[n], skin->pivots[shell->eye]));
        }
    }
}

/* Returns the distance from `eye` to the nearest other eye joint that is not its parent or child,
 * or `otherwise` if there is none. */
static double eye_spacing(const ost_moving_skin *skin, int32_t eye, double otherwise)
{
    const int32_t *parents = skin->skeleton->parents;
    double least = INFINITY;
    for (int32_t j = 0; j < skin->skeleton->count; j++) {
        double distance = ost_distance(skin->pivots[j], skin->pivots[eye]);
        if (skin->check->parts[j] == OST_PART_EYE && parents[j] != eye && parents[eye] != j &&
            distance > 0.1 * otherwise)
            least = ost_min(least, distance);
    }
    return least < INFINITY ? least : otherwise;
}

/* Sets each eye's reach. An eye's ball is the smallest shell that it moves, unless that is too
 * large to be an eye. */
static void measure_eyes(const ost_moving_skin *skin, const shell_survey *shells,
                         const ost_rigid_parts *parts)
{
    for (int32_t j = 0; j < skin->skeleton->count; j++) {
        if (skin->check->parts[j] != OST_PART_EYE)
            continue;
        double spacing = eye_spacing(skin, j, parts->skull_radius), radius = INFINITY;
        for (int32_t s = 0; s < skin->surface.shell_count; s++) {
            if (shells[s].eye == j && shells[s].on_part[OST_PART_EYE] > CARRIED * shells[s].area)
                radius = ost_min(radius, shells[s].eye_radius);
        }
        parts->eye_reach[j] =
            ost_max(EYE_SPACING * spacing, radius < 2 * spacing ? BALL_RADII * radius : 0);
    }
}

/* Whether a shell is a prop: it has a prop's joint, or is moved by a hand whose bones are too far
 * off to be inside it. */
static bool is_prop(const shell_survey *shell)
{
    if (shell->on_part[OST_PART_PROP] > MOSTLY * shell->area)
        return true;
    double girth = sqrt(shell->area) * HELD_GIRTH;
    return shell->on_part[OST_PART_HAND] > MOSTLY * shell->area &&
           shell->bone_distance / shell->area > ost_max(girth, HELD_OFF);
}

ost_status ost_find_rigid_parts(const ost_moving_skin *skin, ost_rigid_parts *parts,
                                ost_memory *memory)
{
    const ost_surface *surface = &skin->surface;
    shell_survey *shells = OST_TEMP(memory, shell_survey, surface->shell_count);
    *parts = (ost_rigid_parts){OST_KEEP(memory, bool, surface->node_count), 0,
                               OST_KEEP(memory, double, skin->skeleton->count),
                               OST_KEEP(memory, bool, surface->shell_count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    if (skin->check->head >= 0)
        find_skull(skin, parts);
    survey_shells(skin, shells);
    measure_eyes(skin, shells, parts);
    for (int32_t s = 0; s < surface->shell_count; s++)
        parts->is_prop[s] = is_prop(&shells[s]);
    return OST_OK;
}

static void record(const ost_moving_skin *skin, int32_t node, ost_motion_fault kind, double size,
                   int32_t anchor)
{
    if (size <= skin->faults[node].size)
        return;
    ost_row rigid = {&(ost_influence){anchor, 1}, 1};
    int32_t joint = ost_separating_joint(skin, ost_row_of(&skin->rows, node), rigid,
                                         skin->surface.points[node]);
    skin->faults[node] = (ost_node_fault){size, kind, joint, false};
}

/* Records drag or shear at a node, by comparing where each of its joints takes it with where the
 * head does. */
static void check_head_node(const ost_moving_skin *skin, const ost_rigid_parts *parts, int32_t node)
{
    const ost_motion_check *check = skin->check;
    ost_row row = ost_row_of(&skin->rows, node);
    ost_vec3 point = skin->surface.points[node], shear = {0}, drag = {0};
    ost_vec3 rigid = ost_mat4_point(&skin->matrices[check->head], point);
    double height = ost_dot(ost_sub(point, skin->pivots[check->head]), check->up);
    for (int32_t i = 0; i < row.count; i++) {
        int32_t joint = row.items[i].joint;
        uint8_t part = check->parts[joint];
        bool drags = part == OST_PART_EYE
                         ? ost_distance(point, skin->pivots[joint]) > parts->eye_reach[joint]
                         : part == OST_PART_JAW && height > parts->skull_radius;
        if (!drags && !(part == OST_PART_BODY && parts->on_skull[node]))
            continue;
        ost_vec3 displacement = ost_sub(ost_mat4_point(&skin->matrices[joint], point), rigid);
        ost_vec3 *sum = drags ? &drag : &shear;
        *sum = ost_add_scaled(*sum, displacement, row.items[i].value);
    }
    if (ost_length(drag) > DRAGGED)
        record(skin, node, OST_MOTION_DRAG, ost_length(drag), check->head);
    if (ost_length(shear) > ost_max(SHEARED, HEAD_SHEAR * parts->skull_radius))
        record(skin, node, OST_MOTION_SHEAR, ost_length(shear), check->head);
}

typedef struct {
    double area;
    ost_vec3 rest, posed; /* The prop's centroid at rest and in the pose. */
    ost_mat3 covariance, rotation;
    int32_t middle; /* The node nearest to the centroid; `off_middle` is its distance. */
    double off_middle;
} rigid_fit;

static double residual(const ost_moving_skin *skin, const rigid_fit *fit, int32_t node)
{
    ost_vec3 offset = ost_sub(skin->surface.points[node], fit->rest);
    ost_vec3 turned =
        ost_add_scaled(ost_scale(fit->rotation.x, offset.x), fit->rotation.y, offset.y);
    turned = ost_add_scaled(turned, fit->rotation.z, offset.z);
    return ost_distance(skin->posed[node], ost_add(fit->posed, turned));
}

/* Fits a rigid motion to each prop by least squares (orthogonal Procrustes). */
static void fit_props(const ost_moving_skin *skin, const bool *is_chosen, rigid_fit *fits)
{
    const ost_surface *surface = &skin->surface;
    for (int32_t n = 0; n < surface->node_count; n++) {
        rigid_fit *fit = &fits[surface->shell[n]];
        if (!is_chosen[surface->shell[n]] || skin->areas[n] == 0)
            continue;
        /* Welford's online algorithm updates the centroids and the covariance together. */
        double share = skin->areas[n] / (fit->area += skin->areas[n]);
        ost_vec3 from = ost_scale(ost_sub(surface->points[n], fit->rest), skin->areas[n]);
        fit->rest = ost_lerp(fit->rest, surface->points[n], share);
        fit->posed = ost_lerp(fit->posed, skin->posed[n], share);
        ost_add_pair(&fit->covariance, from, ost_sub(skin->posed[n], fit->posed));
    }
    for (int32_t s = 0; s < surface->shell_count; s++) {
        fits[s].rotation = ost_mat3_identity(), fits[s].off_middle = INFINITY;
        if (is_chosen[s])
            ost_fit_rotation(&fits[s].covariance, &fits[s].rotation);
    }
}

static void check_props(const ost_moving_skin *skin, const bool *is_chosen, rigid_fit *fits)
{
    const ost_surface *surface = &skin->surface;
    fit_props(skin, is_chosen, fits);
    /* The joint to blame is the one that separates a node from the middle of its prop,
     * so find each middle. */
    for (int32_t n = 0; n < surface->node_count; n++) {
        rigid_fit *fit = &fits[surface->shell[n]];
        double distance = ost_distance(surface->points[n], fit->rest);
        if (is_chosen[surface->shell[n]] && distance < fit->off_middle)
            fit->off_middle = distance, fit->middle = n;
    }
    for (int32_t n = 0; n < surface->node_count; n++) {
        const rigid_fit *fit = &fits[surface->shell[n]];
        if (!is_chosen[surface->shell[n]] || fit->area == 0)
            continue;
        double size = residual(skin, fit, n);
        int32_t anchor = ost_main_joint(skin, fit->middle);
        ost_vec3 held = anchor < 0 ? skin->posed[n]
                                   : ost_mat4_point(&skin->matrices[anchor], surface->points[n]);
        if (size > SHEARED && ost_distance(held, skin->posed[n]) > SHEARED)
            record(skin, n, OST_MOTION_SHEAR, size, anchor);
    }
}

ost_status ost_check_rigid_parts(const ost_moving_skin *skin, const ost_rigid_parts *parts,
                                 ost_memory *memory)
{
    rigid_fit *fits = OST_TEMP(memory, rigid_fit, skin->surface.shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t n = 0; skin->check->head >= 0 && n < skin->surface.node_count; n++)
        check_head_node(skin, parts, n);
    check_props(skin, parts->is_prop, fits);
    return OST_OK;
}
