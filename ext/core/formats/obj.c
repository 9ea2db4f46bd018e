#include "formats/obj.h"

#include <math.h>
#include <string.h>

#include "formats/statements.h"

/* The kinds of statement, after those of the tables. */
enum { FACE = OST_OBJ_TABLES, LABEL, OTHER };
enum { MAX_COUNT = INT32_MAX / 4, QUOTED_BYTES = 60 };

static const char *const ROW_NAMES[] = {"vertex", "texture coordinate", "normal"};

typedef struct {
    ost_obj *obj;
    /* How many statements of each kind, and how many corners, have been read. */
    int32_t done[OTHER], corners_done;
    ost_error *error;
} obj_work;

static int kind_of(ost_text keyword)
{
    static const char *const KEYWORDS[] = {"v", "vt", "vn", "f", "o", "g", "usemtl", "mtllib"};
    for (int k = 0; k < (int)(sizeof KEYWORDS / sizeof KEYWORDS[0]); k++) {
        if (ost_text_is(keyword, KEYWORDS[k]))
            return k < LABEL ? k : LABEL;
    }
    return OTHER;
}

static int64_t count_words(ost_text arguments, int64_t most)
{
    int64_t count = 0;
    for (ost_text word; count < most && ost_take_word(&arguments, &word);)
        count++;
    return count;
}

static ost_status count_statements(ost_text text, ost_obj *obj, ost_error *error)
{
    int64_t counts[OTHER + 1] = {0}, corners = 0;
    bool coloured = true;
    ost_statement_reader reader = {.rest = text};
    for (ost_statement statement; ost_next_statement(&reader, &statement);) {
        int kind = kind_of(statement.keyword);
        if (kind == OST_OBJ_POSITION && coloured)
            coloured = count_words(statement.arguments, 6) == 6;
        if (kind == FACE) {
            int64_t size = count_words(statement.arguments, INT64_MAX);
            if (size < 3) /* Some exporters write a point or an edge as a face. */
                continue;
            corners += size;
        }
        if (++counts[kind] > MAX_COUNT || corners > MAX_COUNT)
            return OST_REJECT(error, "line %lld: it has more than %d statements or corners",
                              (long long)statement.line, MAX_COUNT);
    }
    *obj = (ost_obj){.row_counts = {(int32_t)counts[0], (int32_t)counts[1], (int32_t)counts[2]},
                     .face_count = (int32_t)counts[FACE],
                     .corner_count = (int32_t)corners,
                     .label_count = (int32_t)counts[LABEL],
                     .coloured = coloured};
    return corners > 0 ? OST_OK : OST_REJECT(error, "it has no faces");
}

/* Copies the first words for a message, with a ? for each control character. */
static void quote_words(ost_text arguments, char quoted[QUOTED_BYTES + 1])
{
    uint8_t bytes[QUOTED_BYTES + 1] = {0};
    size_t length = 0;
    for (ost_text word; length <= QUOTED_BYTES && ost_take_word(&arguments, &word);) {
        if (length > 0)
            bytes[length++] = ' ';
        for (; length <= QUOTED_BYTES && word.begin < word.end; word.begin++)
            bytes[length++] = *word.begin < ' ' || *word.begin == 0x7f ? '?' : *word.begin;
    }
    length = length < QUOTED_BYTES ? length : QUOTED_BYTES;
    while (length > 0 && (bytes[length] & 0xc0) == 0x80) /* The cut must not split a character. */
        length--;
    bytes[length] = 0;
    memcpy(quoted, bytes, sizeof bytes);
}

/* Takes the numbers of one row of a table from the statement's arguments. */
static ost_status take_row(ost_statement *statement, int table, double *row, ost_error *error)
{
    ost_text given = statement->arguments, word;
    int width = ost_obj_width(table), count = 0;
    bool usable = true;
    for (; usable && count < width && ost_take_word(&statement->arguments, &word); count++) {
        double value = 0;
        usable = ost_read_real(word, &value);
        if (fabs(value) <= 1e30)
            row[count] = value;
        else /* Exporters write NaN as the normal of a face with no area. */
            usable &= table != OST_OBJ_POSITION;
    }
    if (usable && count >= (table == OST_OBJ_UV ? 1 : width))
        return OST_OK;
    char quoted[QUOTED_BYTES + 1];
    quote_words(given, quoted);
    return OST_REJECT(error,
                      "line %lld: a %s needs %d finite numbers, with points for decimals, not '%s'",
                      (long long)statement->line, ROW_NAMES[table], width, quoted);
}

static ost_status read_row(obj_work *work, ost_statement *statement, int table)
{
    const ost_obj *obj = work->obj;
    int64_t at = (int64_t)ost_obj_width(table) * work->done[table]++;
    OST_TRY(take_row(statement, table, obj->tables[table] + at, work->error));
    if (table == OST_OBJ_POSITION && obj->coloured)
        return take_row(statement, table, obj->colours + at, work->error);
    return OST_OK;
}

/* Reads the indices of a corner such as 1//3, and leaves those that it lacks alone. */
static bool split_corner(ost_text word, int64_t given[OST_OBJ_TABLES])
{
    for (int table = 0; table < OST_OBJ_TABLES && word.begin < word.end; table++) {
        bool is_empty = table != OST_OBJ_POSITION && *word.begin == '/';
        if (!is_empty && !ost_take_integer(&word, &given[table]))
            return false;
        if (word.begin == word.end)
            break;
        if (*word.begin != '/')
            return false;
        word.begin++;
    }
    return true;
}

static ost_status read_corner(obj_work *work, ost_text word, long long line)
{
    int64_t given[OST_OBJ_TABLES] = {0};
    if (!split_corner(word, given))
        return OST_REJECT(work->error, "line %lld: a face's corner is not like 1, 1/2 or 1/2/3",
                          line);
    for (int table = 0; table < OST_OBJ_TABLES; table++) {
        int32_t count = work->obj->row_counts[table];
        if (table != OST_OBJ_POSITION && (given[table] == 0 || count == 0))
            continue;
        /* A negative index counts back from the last row so far. */
        int64_t row = given[table] < 0 ? given[table] + work->done[table] + 1 : given[table];
        if (row < 1 || row > count)
            return OST_REJECT(work->error,
                              "line %lld: a face uses %s %lld, but the file has %d, counted from 1",
                              line, ROW_NAMES[table], (long long)given[table], count);
        work->obj->corners[table][work->corners_done] = (int32_t)row;
    }
    work->corners_done++;
    return OST_OK;
}

static ost_status read_face(obj_work *work, ost_statement *statement)
{
    ost_text words[3];
    for (int c = 0; c < 3; c++) {
        if (!ost_take_word(&statement->arguments, &words[c]))
            return OST_OK;
    }
    int32_t first = work->corners_done;
    for (int c = 0; c < 3; c++)
        OST_TRY(read_corner(work, words[c], statement->line));
    for (ost_text word; ost_take_word(&statement->arguments, &word);)
        OST_TRY(read_corner(work, word, statement->line));
    work->obj->sizes[work->done[FACE]++] = work->corners_done - first;
    return OST_OK;
}

ost_status ost_read_obj(ost_text text, ost_obj *obj, ost_memory *memory, ost_error *error)
{
    OST_TRY(count_statements(text, obj, error));
    for (int table = 0; table < OST_OBJ_TABLES; table++) {
        int64_t numbers = (int64_t)ost_obj_width(table) * obj->row_counts[table];
        obj->tables[table] = OST_KEEP(memory, double, numbers);
        obj->corners[table] = OST_KEEP(memory, int32_t, obj->corner_count);
    }
    int64_t colour_count = obj->coloured ? obj->row_counts[OST_OBJ_POSITION] : 0;
    obj->colours = OST_KEEP(memory, double, 3 * colour_count);
    obj->sizes = OST_KEEP(memory, int32_t, obj->face_count);
    obj->labels = OST_KEEP(memory, ost_obj_label, obj->label_count);
    if (memory->failed)
        return OST_NO_MEMORY;

    obj_work work = {.obj = obj, .error = error};
    ost_statement_reader reader = {.rest = text};
    for (ost_statement statement; ost_next_statement(&reader, &statement);) {
        int kind = kind_of(statement.keyword);
        if (kind < OST_OBJ_TABLES)
            OST_TRY(read_row(&work, &statement, kind));
        else if (kind == FACE)
            OST_TRY(read_face(&work, &statement));
        else if (kind == LABEL)
            obj->labels[work.done[LABEL]++] =
                (ost_obj_label){statement.whole.begin - text.begin,
                                statement.whole.end - text.begin, work.done[FACE]};
    }
    return OST_OK;
}
