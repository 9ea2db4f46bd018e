/* Prints the result of every operation of math/simd.h on awkward numbers, one line for each. The
 * products are exact, so that the forms agree whether or not they fuse. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "math/simd.h"

enum { COUNT = 24 };
static const float VALUES[COUNT] = {1,   -2,  0,  -0.0F, NAN, 3.5F,      INFINITY, 0.25F,
                                    -7,  NAN, 9,  0,     4,   -INFINITY, 1,        1,
                                    0.5, 16,  -3, 2,     2,   100,       NAN,      -0.125F};

static void show(const char *name, const double *values, int count)
{
    printf("%s", name);
    for (int i = 0; i < count; i++)
        printf(" %.17g", isnan(values[i]) ? NAN : values[i]);
    printf("\n");
}

#define SHOW(type, scalar, count, operation, ...)                                                  \
    do {                                                                                           \
        type result = type##_##operation(__VA_ARGS__);                                             \
        scalar lanes[count];                                                                       \
        double wide[count];                                                                        \
        memcpy(lanes, &result, sizeof lanes);                                                      \
        for (int l = 0; l < (count); l++)                                                          \
            wide[l] = lanes[l];                                                                    \
        show(#type "_" #operation, wide, count);                                                   \
    } while (0)
#define NARROW(...) SHOW(f32x4, float, 4, __VA_ARGS__)
#define WIDE(...) SHOW(f32x8, float, 8, __VA_ARGS__)
#define DOUBLE(...) SHOW(f64x4, double, 4, __VA_ARGS__)

KERNEL void narrow(const float *x, const float *y, const float *z)
{
    f32x4 a = f32x4_load(x), b = f32x4_load(y), c = f32x4_load(z);
    NARROW(splat, *x);
    NARROW(add, a, b);
    NARROW(sub, a, b);
    NARROW(mul, a, b);
    NARROW(div, a, b);
    NARROW(sqrt, a);
    NARROW(fmadd, a, b, c);
}

KERNEL void wide(const float *x, const float *y, const float *z)
{
    f32x8 a = f32x8_load(x), b = f32x8_load(y), c = f32x8_load(z);
    float stored[8];
    f32x8_store(stored, a);
    WIDE(load, stored);
    WIDE(splat, *x);
    WIDE(add, a, b);
    WIDE(sub, a, b);
    WIDE(mul, a, b);
    WIDE(div, a, b);
    WIDE(min, a, b);
    WIDE(max, a, b);
    WIDE(abs, a);
    WIDE(sqrt, a);
    WIDE(fmadd, a, b, c);
    WIDE(fmsub, a, b, c);
    WIDE(fnmadd, a, b, c);
    printf("f32x8_lt_mask %u\n", f32x8_lt_mask(a, b));
}

KERNEL void others(const float *x, const float *y)
{
    double first[4] = {x[0], x[1], x[2], x[3]}, second[4] = {y[0], y[1], y[2], y[3]}, stored[4];
    f64x4 a = f64x4_load(first), b = f64x4_load(second);
    f64x4_store(stored, b);
    DOUBLE(load, stored);
    DOUBLE(splat, first[0]);
    DOUBLE(mul, a, b);
    DOUBLE(fnmadd, a, b, f64x4_splat(3));
    int32_t numbers[8];
    for (int l = 0; l < 8; l++)
        numbers[l] = (x[l] > 0) - (y[l] > 1);
    printf("i32x8_eq_mask %u\n", i32x8_eq_mask(numbers, numbers[3]));
}

int main(void)
{
    for (int i = 0; i <= COUNT - 8; i++) {
        for (int j = 0; j <= COUNT - 8; j++) {
            const float *third = VALUES + (i + 2 * j) % (COUNT - 8);
            narrow(VALUES + i, VALUES + j, third);
            wide(VALUES + i, VALUES + j, third);
            others(VALUES + i, VALUES + j);
        }
    }
    return 0;
}
