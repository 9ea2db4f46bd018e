#include "formats/decimal.h"

#include <math.h>

/* One more digit still fits in 63 bits while a number is under this bound. */
static const int64_t ROOM_FOR_A_DIGIT = 100000000000000000;

static const double EXACT_POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

bool ost_text_is(ost_text text, const char *word)
{
    for (; text.begin < text.end && *word; text.begin++, word++) {
        if ((*text.begin | ('a' - 'A')) != *word)
            return false;
    }
    return text.begin == text.end && !*word;
}

/* Moves past a sign, if there is one, and returns whether it is a minus. */
static inline bool take_sign(ost_text *text)
{
    if (text->begin == text->end || (*text->begin != '-' && *text->begin != '+'))
        return false;
    return *text->begin++ == '-';
}

/* Appends the leading digits to `number`, and returns their count. Those that do not fit are
 * counted in `dropped` too. */
static inline int64_t take_digits(ost_text *text, int64_t *number, int64_t *dropped)
{
    const uint8_t *start = text->begin;
    for (; text->begin < text->end && *text->begin >= '0' && *text->begin <= '9'; text->begin++) {
        if (*number < ROOM_FOR_A_DIGIT)
            *number = 10 * *number + (*text->begin - '0');
        else
            ++*dropped;
    }
    return text->begin - start;
}

bool ost_take_integer(ost_text *text, int64_t *value)
{
    ost_text rest = *text;
    bool negative = take_sign(&rest);
    int64_t number = 0, dropped = 0, digits = take_digits(&rest, &number, &dropped);
    *text = rest;
    *value = negative ? -number : number;
    return digits > 0 && dropped == 0;
}

static double times_power_of_ten(int64_t number, int64_t exponent)
{
    if (number == 0)
        return 0;
    if (exponent < -22 || exponent > 22)
        return (double)number * pow(10, (double)exponent);
    return exponent < 0 ? (double)number / EXACT_POWERS[-exponent]
                        : (double)number * EXACT_POWERS[exponent];
}

bool ost_read_real(ost_text text, double *value)
{
    double sign = take_sign(&text) ? -1 : 1;
    ost_text rest = text;
    int64_t number = 0, exponent = 0, digits = take_digits(&rest, &number, &exponent);
    if (rest.begin < rest.end && *rest.begin == '.') {
        rest.begin++;
        int64_t decimals = take_digits(&rest, &number, &exponent);
        digits += decimals;
        exponent -= decimals;
    }
    if (digits == 0) {
        bool infinite = ost_text_is(text, "inf") || ost_text_is(text, "infinity");
        *value = infinite ? sign * INFINITY : NAN;
        return infinite || ost_text_is(text, "nan");
    }
    if (rest.begin < rest.end && (*rest.begin == 'e' || *rest.begin == 'E')) {
        rest.begin++;
        bool negative = take_sign(&rest);
        int64_t power = 0, dropped = 0;
        if (take_digits(&rest, &power, &dropped) == 0)
            return false;
        exponent += negative ? -power : power;
    }
    *value = sign * times_power_of_ten(number, exponent);
    return rest.begin == rest.end;
}
