#include "analysis/util/fold.h"

#include <ctype.h>
#include <string.h>

#include "probes/common/memory.h"

enum { MOST_DIGITS = 9 };

/* A name, cut around the number that is folded. */
struct cut {
    const char *text;
    int before, digits, number;
};

/* Its last number outside a port. An IPv6 address has none. */
static struct cut cut_name(const char *text)
{
    const char *colon = strchr(text, ':');
    int end = (int)(colon ? (size_t)(colon - text) : strlen(text));
    while (end > 0 && !isdigit((unsigned char)text[end - 1]))
        end--;
    int start = end;
    while (start > 0 && end - start < MOST_DIGITS && isdigit((unsigned char)text[start - 1]))
        start--;
    if (start == end || (colon && strchr(colon + 1, ':')) || strchr(text, '['))
        return (struct cut){.text = text, .before = (int)strlen(text)};
    return (struct cut){text, start, end - start, (int)strtol(text + start, NULL, 10)};
}

static const char *rest_of(const struct cut *cut)
{
    return cut->text + cut->before + cut->digits;
}

static int by_shape(const struct cut *a, const struct cut *b)
{
    int order = strncmp(a->text, b->text, (size_t)MIN(a->before, b->before));
    order = order ? order : a->before - b->before;
    order = order ? order : !b->digits - !a->digits;
    return order ? order : strcmp(rest_of(a), rest_of(b));
}

static int in_order(const void *left, const void *right)
{
    const struct cut *a = left, *b = right;
    int order = by_shape(a, b);
    order = order ? order : a->digits - b->digits;
    return order ? order : a->number - b->number;
}

/* A range is as wide as its first number is written, or as a later one needs. */
static bool follows(const struct cut *first, const struct cut *last, const struct cut *next)
{
    return next->number == last->number + 1 &&
           (next->digits == first->digits || next->text[next->before] != '0');
}

void fold_names(struct buffer *out, const struct strings *names, size_t most)
{
    struct cut *cuts = NEW(struct cut, (size_t)names->count), *end = cuts + names->count,
               *at = cuts;
    size_t limit = most ? out->length + most : SIZE_MAX;
    for (int i = 0; i < names->count; i++)
        cuts[i] = cut_name(names->items[i]);
    qsort(cuts, (size_t)names->count, sizeof *cuts, in_order);
    while (at < end && out->length < limit) {
        const struct cut *shape = at;
        buffer_printf(out, "%s", at > cuts ? "," : "");
        if (!at->digits || at + 1 == end || by_shape(at, at + 1) != 0) {
            buffer_printf(out, "%s", at++->text);
            continue;
        }
        buffer_printf(out, "%.*s", shape->before, shape->text);
        do {
            const struct cut *first = at++;
            while (at < end && by_shape(shape, at) == 0 && follows(first, at - 1, at))
                at++;
            buffer_printf(out, "%c%0*d", first == shape ? '[' : ',', first->digits, first->number);
            if (at - 1 > first)
                buffer_printf(out, "-%0*d", first->digits, at[-1].number);
        } while (at < end && by_shape(shape, at) == 0 && out->length < limit);
        buffer_printf(out, "]%s", rest_of(shape));
    }
    if (at < end)
        buffer_printf(out, " and %d more", (int)(end - at));
    free(cuts);
}

void tell_of_hosts(struct strings *lines, struct strings *hosts, size_t most, const char *what)
{
    struct buffer text = {0};
    if (!hosts->count)
        return;
    fold_names(&text, hosts, most);
    buffer_printf(&text, ": %s", what);
    strings_take(lines, &text);
    strings_free(hosts);
}
