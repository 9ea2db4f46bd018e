#include "deform/wrap.h"

#include <string.h>

#include "base/check.h"
#include "math/mat3.h"

static const double LEAST_GAP = 1e-5, WIDEST_GAP = 0.3;
static const double CROSSING = 0.002; /* How far one lip may be into the other: 3 mm on a human. */
static const double LYING = 0.6;    /* The mean cosine between normals, for a shell to lie on it. */
static const double OPPOSED = 1e-9; /* What is left of a tie to a face that looks the other way. */

/* `points` is by node. */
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

static ost_vec3 at_seat(const ost_surface_point *seat, const ost_vec3 *field)
{
    ost_vec3 sum = {0, 0, 0};
    for (int k = 0; k < 3; k++)
        sum = ost_add_scaled(sum, field[seat->triangle.v[k]], seat->barycentric[k]);
    return sum;
}

/* Where two lips meet, the nearest may be the other's. Its own then lies just behind. */
static ost_surface_point find_seat(const ost_wrap *wrap, const ost_bvh *bvh, ost_vec3 point,
                                   ost_vec3 normal)
{
    ost_surface_point seat = ost_nearest_surface_point(bvh, point);
    if (ost_dot(normal, at_seat(&seat, wrap->normals)) >= 0 || ost_length(seat.offset) > CROSSING)
        return seat;
    ost_surface_point other =
        ost_nearest_surface_point(bvh, ost_add_scaled(point, normal, -CROSSING));
    other.offset = ost_add_scaled(other.offset, normal, CROSSING);
    bool alike = ost_dot(normal, at_seat(&other, wrap->normals)) > LYING;
    return alike && ost_length(other.offset) < CROSSING ? other : seat;
}

static ost_status find_seats(ost_wrap *wrap, const ost_mesh *target, const ost_vec3 *normals,
                             ost_memory *memory)
{
    int32_t most = wrap->source.shell_count > wrap->target.node_count ? wrap->source.shell_count
                                                                      : wrap->target.node_count;
    bool *all = OST_TEMP(memory, bool, most);
    wrap->rider = OST_KEEP(memory, int32_t, target->vertex_count);
    wrap->seats = OST_KEEP(memory, ost_surface_point, target->vertex_count);
    wrap->points = OST_KEEP(memory, ost_vec3, target->vertex_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    memset(all, true, (size_t)most);
    ost_bvh bvh;
    OST_TRY(ost_build_shell_bvh(&wrap->source, all, &bvh, memory));
    OST_TRY(ost_cut_patch(&wrap->target, all, 1, &wrap->patch, memory));
    for (int32_t v = 0, next = wrap->patch.count; v < target->vertex_count; v++) {
        int32_t node = wrap->target.node[v];
        int32_t rider = wrap->rider[v] = node < 0 ? next++ : wrap->patch.of_node[node];
        wrap->points[rider] = ost_to_surface_frame(&wrap->source, target->vertices[v]);
        wrap->seats[rider] = find_seat(wrap, &bvh, wrap->points[rider],
                                       node < 0 ? (ost_vec3){0, 0, 0} : normals[node]);
        wrap->least_gap =
            ost_min(wrap->least_gap, ost_length(wrap->seats[rider].offset) * wrap->source.unit);
    }
    return OST_OK;
}

typedef struct {
    double count, facing, closeness; /* The last is 1 over its least gap. */
} shell_fit;

static ost_status find_tethers(ost_wrap *wrap, const ost_vec3 *normals, ost_memory *memory)
{
    const ost_surface *target = &wrap->target;
    double *stiffness = OST_KEEP(memory, double, wrap->patch.count);
    shell_fit *fits = OST_TEMP(memory, shell_fit, target->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t m = 0; m < wrap->patch.count; m++) {
        int32_t node = wrap->patch.node[m];
        shell_fit *fit = &fits[target->shell[node]];
        stiffness[m] =
            ost_dot(normals[node], ost_normalize(at_seat(&wrap->seats[m], wrap->normals)));
        fit->count++, fit->facing += stiffness[m];
        fit->closeness = ost_max(fit->closeness, 1 / ost_clamp(ost_length(wrap->seats[m].offset),
                                                               LEAST_GAP, WIDEST_GAP));
    }
    for (int32_t m = 0; m < wrap->patch.count; m++) {
        shell_fit fit = fits[target->shell[wrap->patch.node[m]]];
        double gap = ost_clamp(ost_length(wrap->seats[m].offset), LEAST_GAP, WIDEST_GAP);
        double held = pow(ost_min(1, (1.5 / fit.closeness + 1e-3) / gap), 4);
        if (fabs(fit.facing) > LYING * fit.count)
            held = stiffness[m] * fit.facing < 0 ? OPPOSED : 1;
        stiffness[m] = held * pow(target->unit / wrap->source.unit / gap, 2);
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
    OST_TRY(find_seats(wrap, target, normals, memory));
    OST_TRY(find_tethers(wrap, normals, memory));
    ost_rewind_memory(memory, start);
    return ost_factor_polyharmonic(&wrap->system, progress, memory, error);
}

/* A move that depends on place: `shift` plus `turn` times the point. */
typedef struct {
    ost_vec3 shift;
    ost_mat3 turn;
} local_move;

static local_move offer(const ost_wrap *wrap, int32_t rider, const ost_vec3 *moves,
                        const ost_vec3 *normals)
{
    const ost_surface_point *seat = &wrap->seats[rider];
    ost_vec3 before = ost_normalize(at_seat(seat, wrap->normals)),
             after = ost_normalize(at_seat(seat, normals));
    local_move move = {at_seat(seat, moves), {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}};
    if (ost_dot(before, after) <= -0.5 || ost_distance(before, after) == 0)
        return move;
    move.turn = ost_mat3_compose(ost_quat_arc(before, after), (ost_vec3){1, 1, 1});
    move.turn.x.x -= 1, move.turn.y.y -= 1, move.turn.z.z -= 1;
    move.shift =
        ost_sub(move.shift, ost_mat3_apply(&move.turn, ost_sub(wrap->points[rider], seat->offset)));
    return move;
}

static ost_status spread_moves(const ost_wrap *wrap, local_move *moves, ost_memory *memory)
{
    ost_polyharmonic_space space;
    ost_quad *loads = OST_TEMP(memory, ost_quad, wrap->patch.count);
    OST_TRY(ost_reserve_polyharmonic(&wrap->system, &space, memory));
    for (size_t first = 0; first < sizeof(local_move); first += sizeof(ost_quad)) {
        for (int32_t m = 0; m < wrap->patch.count; m++) {
            memcpy(&loads[m], (char *)&moves[m] + first, sizeof(ost_quad));
            loads[m] = ost_quad_scale(loads[m], ost_spring(&wrap->system, m));
        }
        ost_solve_polyharmonic(&wrap->system, loads, &space);
        for (int32_t m = 0; m < wrap->patch.count; m++)
            memcpy((char *)&moves[m] + first, &space.values[m], sizeof(ost_quad));
    }
    return OST_OK;
}

ost_status ost_carry_by_wrap(const ost_wrap *wrap, const ost_vec3 *moves, ost_vec3 *carried,
                             ost_memory *memory, ost_error *error)
{
    const ost_surface *source = &wrap->source;
    OST_TRY(ost_check_finite("deltas", (const double *)moves, wrap->source_vertices, 3, error));
    ost_vec3 *by_node = OST_TEMP(memory, ost_vec3, 3 * (int64_t)source->node_count);
    local_move *offers = OST_TEMP(memory, local_move, wrap->target_vertices);
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_vec3 *moved = by_node + source->node_count, *normals = moved + source->node_count;
    for (int32_t v = 0; v < wrap->source_vertices; v++) {
        if (source->node[v] >= 0)
            by_node[source->node[v]] = ost_scale(moves[v], 1 / source->unit);
    }
    for (int32_t n = 0; n < source->node_count; n++)
        moved[n] = ost_add(source->points[n], by_node[n]);
    find_normals(source, moved, normals);
    for (int32_t v = 0; v < wrap->target_vertices; v++)
        offers[wrap->rider[v]] = offer(wrap, wrap->rider[v], by_node, normals);
    if (wrap->patch.count > 0)
        OST_TRY(spread_moves(wrap, offers, memory));
    for (int32_t v = 0; v < wrap->target_vertices; v++) {
        const local_move *move = &offers[wrap->rider[v]];
        carried[v] = ost_scale(
            ost_add(move->shift, ost_mat3_apply(&move->turn, wrap->points[wrap->rider[v]])),
            source->unit);
    }
    return OST_OK;
}
