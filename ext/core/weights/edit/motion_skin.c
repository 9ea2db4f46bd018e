#include "weights/edit/motion_skin.h"

/* ost_separating_joint looks at this many of a row's heaviest joints,
 * and this many ancestors of each. */
enum { MOST_BLAMED = 4, MOST_ANCESTORS = 32 };

ost_vec3 ost_skin_like_node(const ost_moving_skin *skin, int32_t node, ost_vec3 point)
{
    ost_row row = ost_row_of(&skin->rows, node);
    ost_vec3 moved = point;
    for (int32_t i = 0; i < row.count; i++) {
        ost_vec3 carried = ost_mat4_point(&skin->matrices[row.items[i].joint], point);
        moved = ost_add_scaled(moved, ost_sub(carried, point), row.items[i].value);
    }
    return moved;
}

double ost_weight_on_part(const ost_moving_skin *skin, int32_t node, ost_body_part part)
{
    ost_row row = ost_row_of(&skin->rows, node);
    double sum = 0;
    for (int32_t i = 0; i < row.count; i++)
        sum += skin->check->parts[row.items[i].joint] == part ? row.items[i].value : 0;
    return sum;
}

double ost_turn_chord(const ost_moving_skin *skin, int32_t joint)
{
    int32_t parent = skin->skeleton->parents[joint];
    ost_mat4 before = parent < 0 ? ost_mat4_identity() : skin->matrices[parent];
    /* The trace of the rotation relative to the parent, which is 1 + 2 cos(angle). */
    double trace = 0;
    for (int k = 0; k < 3; k++)
        trace += ost_dot(ost_mat4_column(&before, k), ost_mat4_column(&skin->matrices[joint], k));
    return sqrt(ost_max(3 - trace, 0));
}

/* Adds each weight of the row, times `sign`, to the list's entries for its joint and for that
 * joint's ancestors. Returns the list's new length. */
static int add_to_ancestors(const int32_t *parents, ost_row row, float sign, ost_influence *list,
                            int count)
{
    for (int32_t i = 0; i < row.count && i < MOST_BLAMED; i++) {
        int32_t joint = row.items[i].joint;
        for (int step = 0; joint >= 0 && step < MOST_ANCESTORS; step++, joint = parents[joint]) {
            int at = 0;
            while (at < count && list[at].joint != joint)
                at++;
            if (at == count)
                list[count++] = (ost_influence){joint, 0};
            list[at].value += sign * row.items[i].value;
        }
    }
    return count;
}

int32_t ost_separating_joint(const ost_moving_skin *skin, ost_row first, ost_row second,
                             ost_vec3 point)
{
    const int32_t *parents = skin->skeleton->parents;
    ost_influence differences[2 * MOST_BLAMED * MOST_ANCESTORS];
    int count = add_to_ancestors(parents, first, 1, differences, 0);
    count = add_to_ancestors(parents, second, -1, differences, count);
    int32_t blamed = 0;
    double most = -1;
    for (int i = 0; i < count; i++) {
        int32_t joint = differences[i].joint, parent = parents[joint];
        ost_vec3 before = parent < 0 ? point : ost_mat4_point(&skin->matrices[parent], point);
        double parting = fabsf(differences[i].value) *
                         ost_distance(ost_mat4_point(&skin->matrices[joint], point), before);
        if (parting > most * (1 + 1e-6))
            most = parting, blamed = joint;
    }
    return blamed;
}
