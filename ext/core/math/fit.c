/* Fits a rotation by Markley's closed form (FOAM, 1993). Let s1, s2 and s3 be the covariance's
 * singular values, the last with the sign of the determinant. The form needs only their sum, which
 * is the largest root of a quartic. */
#include "math/fit.h"

/* The rotation is undetermined if (s1 + s2) (s2 + s3) (s3 + s1) is below this, for the singular
 * values of a covariance with norm 1. */
static const double MIN_GAP = 1e-6;

/* Finds the quartic's largest root by Newton's method, from an upper bound that is exact for a
 * singular matrix. */
static double sum_of_singular_values(double cofactor_squared, double determinant)
{
    double sum = sqrt(1 + 2 * sqrt(cofactor_squared + 3.5 * ost_max(determinant, 0)));
    for (int step = 0; step < 40; step++) {
        double excess = sum * sum - 1, slope = 4 * sum * excess - 8 * determinant;
        if (!(slope > MIN_GAP))
            break;
        double change = (excess * excess - 8 * sum * determinant - 4 * cofactor_squared) / slope;
        sum -= change;
        if (change < 1e-7 * slope)
            break;
    }
    return sum;
}

void ost_fit_rotation(const ost_mat3 *covariance, ost_mat3 *rotation)
{
    double norm = sqrt(ost_mat3_dot(covariance, covariance));
    if (!(norm > 1e-150 && norm < 1e150))
        return;
    ost_mat3 b = ost_mat3_add(&(ost_mat3){0}, covariance, 1 / norm);
    ost_mat3 cofactor = {ost_cross(b.y, b.z), ost_cross(b.z, b.x), ost_cross(b.x, b.y)};
    double determinant = ost_dot(b.x, cofactor.x);
    double sum = sum_of_singular_values(ost_mat3_dot(&cofactor, &cofactor), determinant);
    double pairs = (sum * sum - 1) / 2, gap = pairs * sum - determinant;
    if (!(gap > MIN_GAP))
        return;

    ost_mat3 gram = {ost_mat3_apply_transposed(&b, b.x), ost_mat3_apply_transposed(&b, b.y),
                     ost_mat3_apply_transposed(&b, b.z)};
    ost_mat3 cube = ost_mat3_multiply(&b, &gram);
    *rotation = ost_mat3_add(&(ost_mat3){0}, &b, (pairs + 1) / gap);
    *rotation = ost_mat3_add(rotation, &cofactor, sum / gap);
    *rotation = ost_mat3_add(rotation, &cube, -1 / gap);
}
