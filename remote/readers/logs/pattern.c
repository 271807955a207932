#include "remote/readers/logs/pattern.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { MOST_TRIES = 64, GRAM = 4, MOST_CANDIDATES = 32, FIELDS_IN_PATTERN = 12 };

static const char *const field_names[NUMBER_FIELDS + WORD_FIELDS] = {
    "rank}",   "local}",    "member}",   "awaited}",   "size}",      "task}",    "pid}", "code}",
    "signal}", "sequence}", "enqueued}", "completed}", "step}",      "seconds}", "ms}",  "rate}",
    "batch}",  "host}",     "peer}",     "device}",    "operation}", "group}"};

struct attempt {
    struct capture {
        int field;
        const char *start, *end;
    } found[FIELDS_IN_PATTERN];
    int count;
    int tries; /* so that no line takes long, however it repeats itself */
};

static int field_at(const char *brace)
{
    for (size_t i = 0; i < COUNT_OF(field_names); i++)
        if (brace[1] == field_names[i][0] && text_starts_with(brace + 1, field_names[i]))
            return (int)i;
    return -1;
}

/* With commas between thousands, as torchtitan has them. */
static const char *end_of_number(const char *at)
{
    const char *end = at + (*at == '-');
    if (!isdigit((unsigned char)*end))
        return at;
    end += strspn(end, "0123456789");
    while (end[0] == ',' && strspn(end + 1, "0123456789") == 3)
        end += 4;
    if (end[0] == '.' && isdigit((unsigned char)end[1]))
        end += 1 + strspn(end + 1, "0123456789");
    if (tolower((unsigned char)end[0]) == 'e' && end[1] && strchr("+-", end[1]))
        end += 2 + strspn(end + 2, "0123456789");
    return end;
}

static bool match_anywhere(const char *pattern, const char *at, struct attempt *attempt);

static bool match_here(const char *pattern, const char *at, struct attempt *attempt)
{
    while (*pattern) {
        if (*pattern == '$' && !pattern[1])
            return !at[strspn(at, " ")];
        if (*pattern != '{') {
            if (*pattern++ != *at++)
                return false;
            continue;
        }
        if (pattern[1] == '*')
            return match_anywhere(pattern + strlen("{*}"), at, attempt);
        int field = field_at(pattern);
        pattern = strchr(pattern, '}') + 1;
        at += strspn(at, " ");
        const char *end = field < NUMBER_FIELDS ? end_of_number(at)
                                                : at + strcspn(at, (char[]){' ', ',', *pattern, 0});
        if (end == at || attempt->count == FIELDS_IN_PATTERN)
            return false;
        attempt->found[attempt->count++] = (struct capture){field, at, end};
        at = end;
    }
    return true;
}

static bool match_anywhere(const char *pattern, const char *at, struct attempt *attempt)
{
    size_t length = strcspn(pattern, "{$");
    const char *end = at + strlen(at);
    for (int kept = attempt->count;
         attempt->tries++ < MOST_TRIES && (at = memmem(at, (size_t)(end - at), pattern, length));
         attempt->count = kept)
        if (match_here(pattern, at, attempt))
            return true;
        else if (at++ == end)
            break;
    return false;
}

static double number_in(const struct capture *capture)
{
    char plain[32], *to = plain;
    for (const char *at = capture->start; at < capture->end && to < plain + sizeof plain - 1; at++)
        if (*at != ',')
            *to++ = *at;
    *to = '\0';
    double number = strtod(plain, NULL);
    return fabs(number) < 1e15 ? number : NAN;
}

bool pattern_match(const char *pattern, const char *line, struct captures *captures)
{
    struct attempt attempt;
    attempt.count = attempt.tries = 0;
    if (!(*pattern == '^' ? match_here(pattern + 1, line + strspn(line, " \t"), &attempt)
                          : match_anywhere(pattern, line, &attempt)))
        return false;
    for (const struct capture *own = attempt.found; own < attempt.found + attempt.count; own++)
        if (own->field < NUMBER_FIELDS)
            captures->numbers[own->field] = number_in(own);
        else
            text_printable(captures->words[own->field - NUMBER_FIELDS], WORD_BYTES, own->start,
                           (size_t)(own->end - own->start));
    return true;
}

bool pattern_is_valid(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '{')); at++)
        if (field_at(at) < 0 && !text_starts_with(at, "{*}"))
            return false;
    return *pattern;
}

void captures_clear(struct captures *captures)
{
    for (int i = 0; i < NUMBER_FIELDS; i++)
        captures->numbers[i] = NAN;
    for (int i = 0; i < WORD_FIELDS; i++)
        captures->words[i][0] = '\0';
}

int captures_index(const struct captures *captures, enum number_field field)
{
    double number = captures->numbers[field];
    return number >= 0 && number < (field <= FIELD_TASK ? LIMIT_RANKS : INT32_MAX) ? (int)number
                                                                                   : -1;
}

/* One for each of `stride` places in a row, in a pattern's longest run of text. */
struct sought {
    const char *pattern, *mark;
    size_t length, offset;
    int next; /* 1 + the next with this hash */
};

static uint32_t hash_at(const char *at)
{
    uint32_t bytes;
    memcpy(&bytes, at, GRAM);
    return bytes * UINT32_C(0x9e3779b1) >> (32 - PATTERN_HASH_BITS);
}

void pattern_set_add(struct pattern_set *set, const char *pattern)
{
    struct sought sought = {.pattern = pattern};
    size_t least = GRAM + set->stride - 1;
    for (const char *at = pattern + (*pattern == '^'); at; at = strchr(at, '}')) {
        at += *at == '}';
        while (*at == ' ' && strcspn(at, "{$") > least) /* padding is everywhere */
            at++;
        if (strcspn(at, "{$") > sought.length)
            sought = (struct sought){.pattern = pattern, .mark = at, .length = strcspn(at, "{$")};
    }
    if (!sought.mark || sought.length < least)
        abort();
    /* Many marks begin alike, and as ordinary lines do. The seam of their last words is rarer. */
    const char *space = memrchr(sought.mark, ' ', sought.length - 2);
    size_t start = space && space - sought.mark > 2 ? (size_t)(space - sought.mark) - 2 : 0;
    start = MIN(start, sought.length - least);
    for (sought.offset = start; sought.offset < start + set->stride; sought.offset++) {
        uint32_t hash = hash_at(sought.mark + sought.offset);
        uint16_t *first = &set->index[hash % COUNT_OF(set->index)];
        set->hashes[hash / 64] |= UINT64_C(1) << hash % 64;
        sought.next = *first;
        PUSH(set->patterns, set->count, sought);
        *first = (uint16_t)set->count;
    }
}

static void insert_in_order(int *places, int *count, int place)
{
    int at = 0;
    while (at < *count && places[at] < place)
        at++;
    if (*count == MOST_CANDIDATES || (at < *count && places[at] == place))
        return;
    memmove(places + at + 1, places + at, (size_t)((*count)++ - at) * sizeof *places);
    places[at] = place;
}

int pattern_set_match(const struct pattern_set *set, const char *line, struct captures *captures)
{
    int candidates[MOST_CANDIDATES], count = 0;
    size_t length = strlen(line);
    for (size_t at = 0, stride = set->stride; at + GRAM <= length; at += stride) {
        uint32_t hash = hash_at(line + at);
        if (!(set->hashes[hash / 64] >> hash % 64 & 1))
            continue;
        for (int next = set->index[hash % COUNT_OF(set->index)]; next;
             next = set->patterns[next - 1].next) {
            const struct sought *sought = &set->patterns[next - 1];
            size_t start = at - sought->offset;
            if (sought->offset <= at && sought->length <= length - start &&
                line[start + sought->length - 1] == sought->mark[sought->length - 1] &&
                memcmp(line + start, sought->mark, sought->length) == 0)
                insert_in_order(candidates, &count, next - 1);
        }
    }
    if (count)
        captures_clear(captures);
    for (int i = 0; i < count; i++)
        if (pattern_match(set->patterns[candidates[i]].pattern, line, captures))
            return candidates[i] / (int)set->stride;
    return -1;
}
