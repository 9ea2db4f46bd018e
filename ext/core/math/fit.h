/* The rotation that best takes one set of vectors to another. */
#pragma once
#include "math/mat3.h"

static inline ost_mat3 ost_mat3_identity(void)
{
    return (ost_mat3){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
}

/* a + factor b */
static inline ost_mat3 ost_mat3_add(const ost_mat3 *a, const ost_mat3 *b, double factor)
{
    return (ost_mat3){ost_add_scaled(a->x, b->x, factor), ost_add_scaled(a->y, b->y, factor),
                      ost_add_scaled(a->z, b->z, factor)};
}

/* The sum of the products of their entries. */
static inline double ost_mat3_dot(const ost_mat3 *a, const ost_mat3 *b)
{
    return ost_dot(a->x, b->x) + ost_dot(a->y, b->y) + ost_dot(a->z, b->z);
}

/* Adds `to` times the transpose of `from`, which carries the pair's weight. */
static inline void ost_add_pair(ost_mat3 *covariance, ost_vec3 from, ost_vec3 to)
{
    covariance->x = ost_add_scaled(covariance->x, to, from.x);
    covariance->y = ost_add_scaled(covariance->y, to, from.y);
    covariance->z = ost_add_scaled(covariance->z, to, from.z);
}

/* Minimises the sum of |to - rotation from|^2 over the pairs. Never a mirror; pairs in one plane
 * are enough. Leaves `rotation` alone if they do not settle it, as when they lie on one line. */
void ost_fit_rotation(const ost_mat3 *covariance, ost_mat3 *rotation);
