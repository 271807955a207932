#include "remote/readers/logs/log_line.h"

#include <ctype.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

static const char TIME_PATTERN[] = "0000-00-00T00:00:00";
enum { TIME_BYTES = sizeof TIME_PATTERN - 1, MOST_VERDICTS = 1024 };

static int number_at(const char *at, int digits)
{
    int number = 0;
    for (; digits > 0 && isdigit((unsigned char)*at); digits--)
        number = number * 10 + (*at++ - '0');
    return number;
}

static const char *find_time(const char *start, const char *end)
{
    for (ptrdiff_t at = end - start - TIME_BYTES; at >= 0; at--) {
        const char *want = TIME_PATTERN, *have = start + at;
        while (*want && (*want == '0' ? isdigit((unsigned char)*have)
                                      : *have == *want || (*want == 'T' && *have == ' ')))
            want++, have++;
        if (!*want)
            return start + at;
    }
    return NULL;
}

int64_t log_time_before(const char *start, const char *end)
{
    const char *at = find_time(start, end);
    int year = at ? number_at(at, 4) : 0;
    if (year < 1971 || year > 2200)
        return 0;
    struct tm parts = {.tm_year = year - 1900,
                       .tm_mon = number_at(at + 5, 2) - 1,
                       .tm_mday = number_at(at + 8, 2),
                       .tm_hour = number_at(at + 11, 2),
                       .tm_min = number_at(at + 14, 2),
                       .tm_sec = number_at(at + 17, 2)};
    bool has_fraction = at[TIME_BYTES] == '.' || at[TIME_BYTES] == ',';
    return timegm(&parts) * SECOND +
           (has_fraction ? number_at(at + TIME_BYTES + 1, 3) * MILLISECOND : 0);
}

static bool parse_header(struct log_line *line, const char *at)
{
    at += strlen(LOG_HEADER_MARK);
    at += strspn(at, " ");
    const char *size = strstr(at, "EPSize: "), *verdicts = size ? strstr(size, "diagnose: ") : NULL;
    if (!verdicts)
        return false;
    text_printable(line->instance, sizeof line->instance, at, strcspn(at, " ,"));
    line->size = number_at(size + strlen("EPSize: "), 9);
    line->verdicts = verdicts;
    line->channel = strstr(verdicts, "Dispatch")  ? "dispatch"
                    : strstr(verdicts, "Combine") ? "combine"
                                                  : NULL;
    return true;
}

/* Other programs log "rank=3 [INFO]" and "[2026-01-05 ...]" too. */
static bool starts_cells(const char *at)
{
    at += strspn(at, " \t");
    at += *at == '-';
    size_t length = strspn(at, "0123456789.e+");
    return isdigit((unsigned char)*at) && (!at[length] || strchr(" \t,", at[length]));
}

/* As strstr, which is slower where the mark has a rare byte, at `rare`. Every line comes here. */
static const char *find_mark(const char *text, const char *mark, size_t rare)
{
    for (const char *at = text; (at = strchr(at, mark[rare])); at++)
        if ((size_t)(at - text) >= rare && *(at - rare) == *mark &&
            text_starts_with(at - rare, mark))
            return at - rare;
    return NULL;
}

static const char *parse_row(struct log_line *line, const char *text)
{
    for (const char *at = text; (at = find_mark(at, "rank=", strlen("rank"))); at++) {
        const char *number = at + strlen("rank="), *end = number + strspn(number, "0123456789");
        const char *bracket = end + strspn(end, " \t");
        if (end > number && *bracket == '[' && starts_cells(bracket + 1)) {
            line->rank = number_at(number, 9);
            line->cells = bracket + 1;
            return at;
        }
    }
    const char *bracket = strrchr(text, '[');

    if (!bracket || !starts_cells(bracket + 1) || (bracket > text && !strchr(" \t:", bracket[-1])))
        return NULL;
    line->cells = bracket + 1;
    return bracket;
}

struct log_line log_parse_line(const char *text)
{
    struct log_line line = {.rank = -1};
    const char *at = find_mark(text, LOG_HEADER_MARK, 1);
    if (at ? !parse_header(&line, at) : !(at = parse_row(&line, text)))
        return line;
    line.kind = line.cells ? LOGGED_ROW : LOGGED_HEADER;
    line.time = log_time_before(text, at);
    const char *time = find_time(text, at);
    at = time ? time - (time > text && time[-1] == '[') : at;
    line.prefix = hash_bytes(HASH_START, text, (size_t)(at - text));
    return line;
}

/* Rows are padded, and stepping over the spaces one by one takes most of a large log's time. */
static const char *skip_padding(const char *at, const char *end)
{
    uint64_t bytes;
    if (end - at < (ptrdiff_t)sizeof bytes)
        return at;
    memcpy(&bytes, at, sizeof bytes);
    bytes = le64toh(bytes) ^ UINT64_C(0x2020202020202020);
    return at + (bytes ? __builtin_ctzll(bytes) / 8 : 8);
}

enum log_cells log_parse_cells(const char *at, double *out, int *count)
{
    const char *line_end = at + strlen(at);
    for (*count = 0;; ++*count) {
        at = skip_padding(at, line_end);
        while (*at == ' ' || *at == ',' || *at == '\t')
            at++;
        if (*at == ']')
            return CELLS_WHOLE;
        if (*count == LIMIT_MEASURED_MEMBERS)
            return CELLS_TOO_MANY;
        const char *start = at;
        uint64_t whole = 0; /* nearly every cell is a plain integer, and strtod is slow */
        for (; (unsigned)(*at - '0') < 10; at++)
            whole = whole * 10 + (uint64_t)(*at - '0');
        out[*count] = (double)(int64_t)whole;
        if (at > start && at - start < 19 && (*at == ' ' || *at == ']'))
            continue;
        char *end;
        out[*count] = strtod(start, &end);
        if (end == start || !*end || !strchr(" \t,]", *end) || out[*count] > 1e100)
            return CELLS_CUT;
        if (out[*count] < 0)
            return CELLS_NEGATIVE;
        at = end;
    }
}

static void add_verdict(const struct channel *channel, int indexes, bool is_row,
                        const double *numbers, int count, struct window *found)
{
    for (int i = 0; i < indexes; i++)
        if (i >= count || !(numbers[i] < channel->size))
            return;
    int first = (int)numbers[0];
    int row = is_row ? first : -1, column = indexes == 2 ? (int)numbers[1] : is_row ? -1 : first;
    bool has_size = count == indexes + 2;
    if (found->verdict_count < MOST_VERDICTS)
        PUSH(found->verdicts, found->verdict_count,
             (struct logged_verdict){row, column, has_size ? numbers[indexes] : NAN,
                                     has_size ? numbers[indexes + 1] : NAN});
}

/* A list of [index, mean, ratio], or in the older form of bare indexes. */
static void parse_list(const char *at, const struct channel *channel, int indexes, bool is_row,
                       struct window *found)
{
    double numbers[4];
    int depth = 0, count = 0;
    for (at = at ? strchr(at, '[') : NULL; at && *at; at++) {
        if (isalpha((unsigned char)*at)) { /* np.int64( */
            at += strcspn(at, "(],") - 1;
            at += at[1] == '(';
        } else if (isdigit((unsigned char)*at)) {
            char *end;
            numbers[MIN(count, 3)] = strtod(at, &end);
            count++;
            at = end - (*end != ')' || at[-1] != '(' || !isalnum((unsigned char)at[-2]));
        } else if (*at == '[' || *at == '(') {
            depth++;
        } else if ((*at == ']' || *at == ')') && --depth == 0) {
            return;
        }
        if (depth == 1 && count) {
            add_verdict(channel, indexes, is_row, numbers, count, found);
            count = 0;
        }
    }
}

void log_parse_verdicts(const char *verdicts, const struct channel *channel, struct window *found)
{
    parse_list(strstr(verdicts, "abnormal_cols"), channel, 1, false, found);
    parse_list(strstr(verdicts, "abnormal_rows"), channel, 1, true, found);
    parse_list(strstr(verdicts, "abnormal_points"), channel, 2, true, found);
    found->verdicts = found->verdicts ? found->verdicts : NEW(struct logged_verdict, 1);
}
