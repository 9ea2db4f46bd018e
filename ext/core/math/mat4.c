#include "math/mat4.h"

bool ost_mat4_invert(const ost_mat4 *a, ost_mat4 *inverse)
{
    ost_vec3 x = ost_mat4_column(a, 0), y = ost_mat4_column(a, 1), z = ost_mat4_column(a, 2);
    double determinant = ost_mat4_determinant(a);
    double bound = 1e-14 * ost_length(x) * ost_length(y) * ost_length(z);
    if (!(fabs(determinant) > ost_max(bound, 1e-290)))
        return false;

    ost_vec3 rows[3] = {ost_cross(y, z), ost_cross(z, x), ost_cross(x, y)};
    ost_vec3 translation = ost_mat4_column(a, 3);
    *inverse = ost_mat4_identity();
    for (int r = 0; r < 3; r++) {
        ost_vec3 row = ost_scale(rows[r], 1 / determinant);
        inverse->m[r][0] = row.x;
        inverse->m[r][1] = row.y;
        inverse->m[r][2] = row.z;
        inverse->m[r][3] = -ost_dot(row, translation);
    }
    return true;
}

/* Converts three orthonormal axes to a quaternion,
 * dividing by its largest component (Shepperd 1978). */
static ost_quat quat_from_axes(ost_vec3 x, ost_vec3 y, ost_vec3 z)
{
    ost_quat candidates[4] = {
        {1 + x.x + y.y + z.z, y.z - z.y, z.x - x.z, x.y - y.x},
        {y.z - z.y, 1 + x.x - y.y - z.z, x.y + y.x, z.x + x.z},
        {z.x - x.z, x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y},
        {x.y - y.x, z.x + x.z, y.z + z.y, 1 - x.x - y.y + z.z},
    };
    ost_quat best = candidates[0];
    for (int c = 1; c < 4; c++) {
        if (ost_quat_dot(candidates[c], candidates[c]) > ost_quat_dot(best, best))
            best = candidates[c];
    }
    return ost_quat_normalize(best.w < 0 ? ost_quat_scale(best, -1) : best);
}

/* Chooses a rotation for a singular matrix, which keeps the direction of the longest axis, and as
 * much as it can of another axis. */
static ost_quat rotation_of_singular(const ost_vec3 given[3])
{
    int first = 0;
    for (int a = 1; a < 3; a++) {
        if (ost_length(given[a]) > ost_length(given[first]))
            first = a;
    }
    if (ost_length(given[first]) == 0)
        return ost_quat_identity();

    int second = (first + 1) % 3, third = (first + 2) % 3;
    ost_vec3 axes[3], lead = ost_normalize(given[first]);
    ost_vec3 across = ost_cross(lead, given[second]);
    ost_vec3 other = ost_cross(ost_cross(lead, given[third]), lead);
    if (ost_length(other) > ost_length(across))
        across = other;
    if (ost_length(across) < 1e-9)
        across = ost_perpendicular(lead);
    axes[first] = lead;
    axes[third] = ost_normalize(across);
    axes[second] = ost_cross(axes[third], lead);
    return quat_from_axes(axes[0], axes[1], axes[2]);
}

static double frobenius_norm(const ost_vec3 axes[3])
{
    return sqrt(ost_dot(axes[0], axes[0]) + ost_dot(axes[1], axes[1]) + ost_dot(axes[2], axes[2]));
}

ost_quat ost_mat4_rotation(const ost_mat4 *a)
{
    ost_vec3 axes[3] = {ost_mat4_column(a, 0), ost_mat4_column(a, 1), ost_mat4_column(a, 2)};
    double norm = ost_max(frobenius_norm(axes), 1e-150);
    for (int c = 0; c < 3; c++)
        axes[c] = ost_scale(axes[c], (ost_mat4_determinant(a) < 0 ? -1 : 1) / norm);
    if (ost_dot(axes[0], ost_cross(axes[1], axes[2])) < 1e-12)
        return rotation_of_singular(axes);

    /* Newton's iteration for the polar decomposition (Higham 1986) averages the matrix with its
     * inverse transpose, both scaled to the same norm. */
    double change = 1;
    for (int step = 0; step < 32 && change > 1e-9; step++) {
        ost_vec3 cofactors[3] = {ost_cross(axes[1], axes[2]), ost_cross(axes[2], axes[0]),
                                 ost_cross(axes[0], axes[1])};
        double own = sqrt(3) / frobenius_norm(axes), other = sqrt(3) / frobenius_norm(cofactors);
        change = 0;
        for (int c = 0; c < 3; c++) {
            ost_vec3 from = ost_scale(axes[c], own), to = ost_scale(cofactors[c], other);
            change += ost_distance(from, to);
            axes[c] = ost_lerp(from, to, 0.5);
        }
    }
    return quat_from_axes(axes[0], axes[1], axes[2]);
}

ost_transform ost_mat4_decompose(const ost_mat4 *a)
{
    ost_quat rotation = ost_mat4_rotation(a);
    ost_vec3 scale = {
        ost_dot(ost_mat4_column(a, 0), ost_quat_rotate(rotation, (ost_vec3){1, 0, 0})),
        ost_dot(ost_mat4_column(a, 1), ost_quat_rotate(rotation, (ost_vec3){0, 1, 0})),
        ost_dot(ost_mat4_column(a, 2), ost_quat_rotate(rotation, (ost_vec3){0, 0, 1})),
    };
    return (ost_transform){ost_mat4_column(a, 3), rotation, scale};
}
