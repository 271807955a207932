#include "remote/readers/input/table.h"

#include <ctype.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"

#define DIGITS "0123456789"
enum { LONGEST_NUMBER = 64, SAMPLED_LINES = 200 };

/* Removes the quotes of the field at `at`, and returns where its closing quote was. */
static char *unquote(char *at)
{
    char *to = at, *from = at + 1;
    for (; *from && (*from != '"' || from[1] == '"'); from++)
        *to++ = *(from += *from == '"');
    memset(to, ' ', (size_t)(from - to) + (*from != '\0'));
    return from;
}

void table_split(struct fields *fields, char *line, char separator)
{
    const char *stops = separator == ' ' ? " \t" : (char[]){separator, '\0'};
    fields->count = 0;
    for (bool more = true; more;) {
        line += strspn(line, separator == ' ' ? stops : " ");
        if (separator == ' ' && !*line)
            return;
        char *end = *line == '"' ? unquote(line) : line;
        end += fields->count < MOST_FIELDS ? strcspn(end, stops) : strlen(end);
        more = *end;
        *end = '\0';
        PUSH(fields->items, fields->count, text_trim(line));
        line = end + more;
    }
}

static bool means_missing(const char *field)
{
    static const char *const words[] = {"",   "-",    "--",   "–",   "—",    "?",    "n/a",  "#n/a",
                                        "na", "<na>", "n.a.", "nan", "-nan", "null", "none", "\\n"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(field, words[i]) == 0)
            return true;
    return false;
}

/* The length of the thousands separator at `at`, or 0. */
static size_t grouping_at(const char *at, char decimal)
{
    const char *marks[] = {
        decimal == '.' ? "," : ".", " ", "'", "_", "\xe2\x80\xaf", "\xe2\x80\x89", "’"};
    for (size_t i = 0; *at && i < COUNT_OF(marks); i++)
        if (text_starts_with(at, marks[i]))
            return strspn(at + strlen(marks[i]), DIGITS) == 3 ? strlen(marks[i]) : 0;
    return 0;
}

enum field_kind table_number(const char *field, char decimal, double *value)
{
    char plain[LONGEST_NUMBER], *to = plain, *end;
    *value = NAN;
    if (strlen(field) >= sizeof plain)
        return FIELD_TEXT;
    const char *at = field + (*field == '+');
    if (*at == '-' || text_starts_with(at, "−")) {
        at += *at == '-' ? 1 : strlen("−");
        *to++ = '-';
    }
    size_t digits = strspn(at, DIGITS), mark;
    bool may_group = digits >= 1 && digits <= 3 && *at != '0';
    for (; digits; digits = may_group && (mark = grouping_at(at, decimal)) ? (at += mark, 3) : 0) {
        to = mempcpy(to, at, digits);
        at += digits;
    }
    if (*at == decimal) {
        *to++ = '.';
        at++;
    }
    memcpy(to, at, strlen(at) + 1);
    double number = strtod(plain, &end);
    if (end == plain || *end || at[strspn(at, DIGITS "eE+-")])
        return means_missing(field) ? FIELD_MISSING : FIELD_TEXT;
    *value = number + 0.0; /* not minus zero */
    return FIELD_NUMBER;
}

struct tally {
    int score, lines, numeric_lines;
    int points, commas,
        doubts; /* numbers that need one decimal mark, and those that differ by it */
};

static void tally_line(struct tally *tally, const struct fields *fields)
{
    int numbers = 0, texts = 0;
    for (int i = 0; i < fields->count; i++) {
        double with_point, with_comma;
        enum field_kind point = table_number(fields->items[i], '.', &with_point);
        enum field_kind comma = table_number(fields->items[i], ',', &with_comma);
        numbers += point == FIELD_NUMBER || comma == FIELD_NUMBER;
        texts += point == FIELD_TEXT && comma == FIELD_TEXT;
        tally->points += point == FIELD_NUMBER && comma != FIELD_NUMBER;
        tally->commas += point != FIELD_NUMBER && comma == FIELD_NUMBER;
        tally->doubts += point == FIELD_NUMBER && comma == FIELD_NUMBER && with_point != with_comma;
    }
    tally->lines += numbers || texts;
    tally->numeric_lines += fields->count > 1 && numbers && numbers >= texts;
    if (fields->count > 1 && numbers)
        tally->score += numbers - texts;
}

static struct tally tally_text(const char *start, char separator)
{
    struct tally tally = {0};
    struct fields fields = {0};
    char *text = duplicate_text(start), *rest = text;
    for (char *line; tally.lines < SAMPLED_LINES && (line = strsep(&rest, "\r\n"));) {
        table_split(&fields, line, separator);
        tally_line(&tally, &fields);
    }
    free(fields.items);
    free(text);
    return tally;
}

struct dialect table_dialect(const char *start)
{
    struct dialect dialect = {0};
    struct tally best = {0};
    /* Commas and spaces also occur inside numbers, so they must do clearly better to be chosen. */
    for (const char *separator = "\t;|, "; *separator; separator++) {
        struct tally tally = tally_text(start, *separator);
        bool settled = best.score > 0 && 10 * best.numeric_lines >= 7 * best.lines;
        if (!dialect.separator || (!settled && tally.score > best.score)) {
            best = tally;
            dialect.separator = *separator;
        }
    }
    bool european =
        best.points || best.commas ? best.commas > best.points : dialect.separator == ';';
    dialect.decimal = european ? ',' : '.';
    dialect.has_doubt = best.doubts && !best.points && !best.commas &&
                        (european || dialect.separator != ',') &&
                        strchr(start, european ? ';' : ',');
    dialect.is_numeric = best.numeric_lines && 4 * best.numeric_lines >= best.lines;
    return dialect;
}

void table_note_doubt(struct input *input, const struct dialect *dialect)
{
    if (dialect->has_doubt)
        strings_addf(&input->model->remarks,
                     "%s: '%c' was taken as the decimal mark, since no number settles it. If that "
                     "is wrong, save the file without thousands separators",
                     input->name, dialect->decimal);
}
