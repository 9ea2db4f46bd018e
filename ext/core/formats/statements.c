#include "formats/statements.h"

#include <string.h>

/* The length in bytes of the space at `at`, or 0 if there is none. */
static int space_length(const uint8_t *at, const uint8_t *end)
{
    if (*at < 0x80)
        return *at == ' ' || (*at >= '\t' && *at <= '\r') || (*at >= 0x1c && *at <= 0x1f);
    if (*at == 0xc2 && end - at >= 2)
        return at[1] == 0x85 || at[1] == 0xa0 ? 2 : 0;
    if ((*at & 0xf0) != 0xe0 || end - at < 3)
        return 0;
    int code = ((at[0] & 0x0f) << 12) | ((at[1] & 0x3f) << 6) | (at[2] & 0x3f);
    bool is_space = (code >= 0x2000 && code <= 0x200a) || code == 0x1680 || code == 0x2028 ||
                    code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x3000;
    return is_space ? 3 : 0;
}

/* The first character that is not a space, the end of the line, or `end`. */
static const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
    for (int length = 1; at < end && length > 0; at += length)
        length = *at == '\n' || *at == '\r' ? 0 : space_length(at, end);
    return at;
}

/* Returns whether `at` is a backslash with only spaces after it on its line. */
static bool joins_lines(const uint8_t *at, const uint8_t *end)
{
    if (*at != '\\')
        return false;
    at = skip_spaces(at + 1, end);
    return at == end || *at == '\n' || *at == '\r';
}

/* The length in bytes of whatever parts two words at `at`, or 0. */
static inline int gap_length(const uint8_t *at, const uint8_t *end)
{
    if (*at > ' ' && *at < 0x80)
        return *at == '\\' && joins_lines(at, end);
    return *at == ' ' ? 1 : space_length(at, end);
}

bool ost_take_word(ost_text *arguments, ost_text *word)
{
    const uint8_t *at = arguments->begin, *end = arguments->end;
    for (int length = 1; at < end && length > 0; at += length)
        length = gap_length(at, end);
    const uint8_t *begin = at;
    while (at < end && ((*at > '#' && *at < '\\') || (*at != '#' && gap_length(at, end) == 0)))
        at++;
    *word = (ost_text){begin, at};
    arguments->begin = at;
    return at > begin;
}

/* The first `byte` in the text, or the text's end. */
static const uint8_t *find_byte(ost_text text, uint8_t byte)
{
    const uint8_t *found = memchr(text.begin, byte, (size_t)(text.end - text.begin));
    return found ? found : text.end;
}

static ost_text take_line(ost_statement_reader *reader)
{
    ost_text *rest = &reader->rest;
    if (reader->lines == 0 || reader->line_feed < rest->begin)
        reader->line_feed = find_byte(*rest, '\n');
    if (reader->lines == 0 || reader->carriage_return < rest->begin)
        reader->carriage_return = find_byte(*rest, '\r');
    const uint8_t *feed = reader->line_feed, *back = reader->carriage_return;
    ost_text line = {rest->begin, feed < back ? feed : back};
    const uint8_t *last = feed - back == 1 ? feed : line.end;
    rest->begin = last < rest->end ? last + 1 : last;
    reader->lines++;
    return line;
}

static bool is_continued(ost_text line)
{
    /* The search goes back over all that may be a part of a space. */
    const uint8_t *at = line.end;
    while (at > line.begin && (at[-1] <= ' ' || at[-1] >= 0x80))
        at--;
    return at > line.begin && joins_lines(at - 1, line.end) && *skip_spaces(line.begin, at) != '#';
}

bool ost_next_statement(ost_statement_reader *reader, ost_statement *statement)
{
    while (reader->rest.begin < reader->rest.end) {
        statement->line = reader->lines + 1;
        ost_text line = take_line(reader), whole = line;
        while (is_continued(line) && reader->rest.begin < reader->rest.end)
            line = take_line(reader);
        whole.end = line.end;
        statement->whole = statement->arguments = whole;
        if (!ost_take_word(&statement->arguments, &statement->keyword))
            continue;
        /* A keyword that runs into a # is no known keyword. */
        if (statement->keyword.end == whole.end || *statement->keyword.end != '#')
            return true;
    }
    return false;
}
