/* Double-double arithmetic (Dekker 1971): a number is the unevaluated sum of two doubles, which
 * gives it about 31 digits. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    double high, low;
} ost_dd;

/* Returns the exact sum of two doubles. */
static inline ost_dd ost_two_sum(double a, double b)
{
    double sum = a + b, part = sum - a;
    return (ost_dd){sum, (a - (sum - part)) + (b - part)};
}

static inline ost_dd ost_dd_add(ost_dd a, ost_dd b)
{
    ost_dd sum = ost_two_sum(a.high, b.high);
    return ost_two_sum(sum.high, sum.low + (a.low + b.low));
}

/* Returns the leading 26 bits of a double, so that the product of two such halves is exact. */
static inline double ost_leading_half(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= ~(((uint64_t)1 << 27) - 1);
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static inline ost_dd ost_dd_mul(ost_dd a, ost_dd b)
{
    double a1 = ost_leading_half(a.high), a2 = a.high - a1;
    double b1 = ost_leading_half(b.high), b2 = b.high - b1;
    double product = a.high * b.high;
    double rest = (((a1 * b1 - product) + a1 * b2) + a2 * b1) + a2 * b2;
    return ost_two_sum(product, rest + (a.high * b.low + a.low * b.high));
}

/* Returns 1 / sqrt(a), by one step of Newton's method from the result in doubles. */
static inline ost_dd ost_dd_inverse_sqrt(ost_dd a)
{
    ost_dd guess = {1 / sqrt(a.high), 0};
    ost_dd excess = ost_dd_add(ost_dd_mul(ost_dd_mul(a, guess), guess), (ost_dd){-1, 0});
    return ost_two_sum(guess.high, -guess.high * excess.high / 2);
}
