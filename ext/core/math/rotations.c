#include "math/rotations.h"

#include "base/check.h"

ost_status ost_check_rotations(const char *name, const ost_quat *values, int64_t count,
                               ost_error *error)
{
    OST_TRY(ost_check_finite(name, (const double *)values, count, 4, error));
    for (int64_t i = 0; i < count; i++) {
        if (ost_quat_dot(values[i], values[i]) < 1e-200)
            return OST_REJECT(error, "%s[%ld] is zero; no rotation at all is (1, 0, 0, 0)", name,
                              (long)i);
    }
    return OST_OK;
}

static ost_quat read_form(const ost_rotation_array *array, const double *v)
{
    if (array->form == OST_FORM_EULER)
        return ost_quat_from_euler(v, array->order);
    if (array->form == OST_FORM_VECTOR)
        return ost_quat_from_vector((ost_vec3){v[0], v[1], v[2]});
    ost_mat4 matrix = {{{v[0], v[1], v[2]}, {v[3], v[4], v[5]}, {v[6], v[7], v[8]}, {0, 0, 0, 1}}};
    return ost_mat4_rotation(&matrix);
}

static void write_form(const ost_rotation_array *array, ost_quat q, double *v)
{
    if (array->form == OST_FORM_EULER) {
        ost_quat_to_euler(q, array->order, v);
    } else if (array->form == OST_FORM_VECTOR) {
        *(ost_vec3 *)v = ost_quat_to_vector(q);
    } else {
        ost_mat4 matrix = ost_mat4_compose((ost_transform){{0, 0, 0}, q, {1, 1, 1}});
        for (int i = 0; i < 9; i++)
            v[i] = matrix.m[i / 3][i % 3];
    }
}

ost_status ost_rotations_to_quats(const ost_rotation_array *given, ost_quat *quats,
                                  ost_error *error)
{
    static const char *const names[] = {"angles", "vectors", "matrices"};
    int width = ost_form_width(given->form);
    OST_TRY(ost_check_finite(names[given->form], given->values, given->count, width, error));
    for (int64_t i = 0; i < given->count; i++)
        quats[i] = read_form(given, given->values + i * width);
    return OST_OK;
}

ost_status ost_rotations_from_quats(const ost_quat *quats, const ost_rotation_array *wanted,
                                    ost_error *error)
{
    OST_TRY(ost_check_rotations("quaternions", quats, wanted->count, error));
    int width = ost_form_width(wanted->form);
    for (int64_t i = 0; i < wanted->count; i++)
        write_form(wanted, ost_quat_normalize(quats[i]), wanted->values + i * width);
    return OST_OK;
}

ost_status ost_multiply_rotations(const ost_quat *left, const ost_quat *right, int64_t count,
                                  ost_quat *products, ost_error *error)
{
    OST_TRY(ost_check_rotations("left", left, count, error));
    OST_TRY(ost_check_rotations("right", right, count, error));
    for (int64_t i = 0; i < count; i++)
        products[i] = ost_quat_multiply(ost_quat_normalize(left[i]), ost_quat_normalize(right[i]));
    return OST_OK;
}
