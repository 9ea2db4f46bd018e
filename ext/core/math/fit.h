/* The rotation that best takes one set of vectors to another (Wahba's problem). */
#pragma once
#include "math/mat3.h"

static inline ost_mat3 ost_mat3_identity(void)
{
    return (ost_mat3){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
}

/* Returns a + factor b. */
static inline ost_mat3 ost_mat3_add(const ost_mat3 *a, const ost_mat3 *b, double factor)
{
    return (ost_mat3){ost_add_scaled(a->x, b->x, factor), ost_add_scaled(a->y, b->y, factor),
                      ost_add_scaled(a->z, b->z, factor)};
}

/* The Frobenius inner product: the sum of the products of the two matrices' entries. */
static inline double ost_mat3_dot(const ost_mat3 *a, const ost_mat3 *b)
{
    return ost_dot(a->x, b->x) + ost_dot(a->y, b->y) + ost_dot(a->z, b->z);
}

/* Adds the outer product of `to` and `from` to a covariance. To weight the pair, scale `from`. */
static inline void ost_add_pair(ost_mat3 *covariance, ost_vec3 from, ost_vec3 to)
{
    covariance->x = ost_add_scaled(covariance->x, to, from.x);
    covariance->y = ost_add_scaled(covariance->y, to, from.y);
    covariance->z = ost_add_scaled(covariance->z, to, from.z);
}

/* Finds the rotation that minimises the sum of |to - rotation from|^2 over the pairs in
 * `covariance`. The result is never a reflection, and coplanar pairs are enough. Leaves `rotation`
 * alone if the pairs do not determine it, as when they are collinear. */
void ost_fit_rotation(const ost_mat3 *covariance, ost_mat3 *rotation);
