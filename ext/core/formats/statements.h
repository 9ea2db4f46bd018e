/* Splits the UTF-8 text of an OBJ file into statements, and those into words.
 *
 * A line ends in LF, CR or CR LF. A backslash at its end joins it to the next line, unless the line
 * is a comment. Words are parted by any of Unicode's spaces, and a # ends a statement's words. */
#pragma once
#include "formats/decimal.h"

typedef struct {
    ost_text rest; /* The text that has not been read. */
    int64_t lines; /* The count of the lines before it. */
    /* The next LF and the next CR, or the end of the text. The first line sets them. */
    const uint8_t *line_feed, *carriage_return;
} ost_statement_reader;

typedef struct {
    ost_text whole, keyword, arguments;
    int64_t line; /* The statement's first line, counted from 1. */
} ost_statement;

/* Reads the next statement that has a keyword. Returns false at the end of the text. */
bool ost_next_statement(ost_statement_reader *reader, ost_statement *statement);

/* Takes the first word from a statement's `arguments`. Returns false if none is left. */
bool ost_take_word(ost_text *arguments, ost_text *word);
