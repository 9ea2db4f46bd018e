/* Arrays of rotations: checks, and conversions between their forms. */
#pragma once
#include <stdint.h>

#include "base/status.h"
#include "math/euler.h"

/* Checks that each quaternion is finite and not zero. Any other length passes, so the code that
 * uses the quaternions must normalise them. */
OST_MUST_USE ost_status ost_check_rotations(const char *name, const ost_quat *values, int64_t count,
                                            ost_error *error);

typedef enum {
    OST_FORM_EULER,  /* Three angles. */
    OST_FORM_VECTOR, /* The axis times the angle. */
    OST_FORM_MATRIX, /* A 3 x 3 matrix, by rows. */
} ost_rotation_form;

typedef struct {
    ost_rotation_form form;
    ost_euler_order order; /* Read only for OST_FORM_EULER. */
    int64_t count;
    double *values;
} ost_rotation_array;

static inline int ost_form_width(ost_rotation_form form)
{
    return form == OST_FORM_MATRIX ? 9 : 3;
}

OST_MUST_USE ost_status ost_rotations_to_quats(const ost_rotation_array *given, ost_quat *quats,
                                               ost_error *error);
OST_MUST_USE ost_status ost_rotations_from_quats(const ost_quat *quats,
                                                 const ost_rotation_array *wanted,
                                                 ost_error *error);

/* products[i] rotates by right[i], and then by left[i]. */
OST_MUST_USE ost_status ost_multiply_rotations(const ost_quat *left, const ost_quat *right,
                                               int64_t count, ost_quat *products, ost_error *error);
