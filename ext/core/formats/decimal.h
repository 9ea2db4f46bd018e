/* Reads numbers from text, whatever the locale of the process. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* The bytes from `begin` up to `end`, with no terminator. */
typedef struct {
    const uint8_t *begin, *end;
} ost_text;

/* Returns whether the text is `word`, which is in lower case, in any mix of cases. */
bool ost_text_is(ost_text text, const char *word);

/* Reads a decimal number such as -1.5e3, or nan, inf or infinity. Returns false unless that is the
 * whole text. Up to 15 digits, with a power of ten up to 22, the value is correctly rounded
 * (Clinger 1990). Otherwise it is within a few units in the last place, down to 1e-280. */
bool ost_read_real(ost_text text, double *value);

/* Reads a whole number of up to 18 digits, which may have a sign, from the start of the text, and
 * moves the start past it. Returns false if there is no such number. */
bool ost_take_integer(ost_text *text, int64_t *value);
