#include "analysis/util/words.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"

void strings_add(struct strings *list, const char *text)
{
    PUSH(list->items, list->count, duplicate_text(text));
}

void strings_add_all(struct strings *list, const struct strings *more)
{
    for (int i = 0; i < more->count; i++)
        strings_add(list, more->items[i]);
}

void strings_add_words(struct strings *list, const char *words)
{
    while (*(words += strspn(words, " "))) {
        size_t length = strcspn(words, " ");
        strings_addf(list, "%.*s", (int)length, words);
        words += length;
    }
}

void strings_add_option(struct strings *list, const char *flag, const char *value)
{
    if (!value)
        return;
    strings_add(list, flag);
    strings_add(list, value);
}

void strings_add_options(struct strings *list, const char *flag, const struct strings *values)
{
    for (int i = 0; i < values->count; i++)
        strings_add_option(list, flag, values->items[i]);
}

void strings_add_once(struct strings *list, const char *text)
{
    if (strings_find(list, text) < 0)
        strings_add(list, text);
}

void strings_addf(struct strings *list, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    strings_take(list, &text);
}

void strings_take(struct strings *list, struct buffer *text)
{
    PUSH(list->items, list->count, buffer_release(text));
}

int strings_find(const struct strings *list, const char *text)
{
    /* From the end, where a repeat is likeliest. */
    int at = list->count - 1;
    while (at >= 0 && strcmp(list->items[at], text) != 0)
        at--;
    return at;
}

void strings_free(struct strings *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}

void strings_describe(struct buffer *out, const struct strings *list)
{
    int shown = list->count > 4 ? 3 : list->count;
    for (int i = 0; i < shown; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", list->items[i]);
    if (shown < list->count)
        buffer_printf(out, " and %d more", list->count - shown);
}

static struct phrase scaled(double value, const char *const *suffixes, size_t count)
{
    struct phrase phrase;
    size_t step = 0;
    for (; step + 1 < count && fabs(value) >= 999.5; step++)
        value /= 1000;
    const char *format = fabs(value) >= 1e6 || fabs(value) < 1 ? "%.2g%s"
                         : fabs(value) < 9.95                  ? "%.1f%s"
                                                               : "%.0f%s";
    snprintf(phrase.text, sizeof phrase.text, format, value, suffixes[step]);
    return phrase;
}

struct phrase phrase_time(double nanoseconds)
{
    static const char *const suffixes[] = {" ns", " us", " ms", " s"};
    return scaled(nanoseconds, suffixes, COUNT_OF(suffixes));
}

struct phrase phrase_number(double value)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T"};
    return scaled(value, suffixes, COUNT_OF(suffixes));
}

struct phrase phrase_bit_rate(double gigabytes_per_second)
{
    struct phrase phrase = {"-"};
    double rate = 8 * gigabytes_per_second, shown = rate < 1 ? 1000 * rate : rate;
    if (!isnan(rate))
        snprintf(phrase.text, sizeof phrase.text, "%.*f %cb/s", shown < 10, fmin(shown, 1e9),
                 rate < 1 ? 'M' : 'G');
    return phrase;
}

struct phrase phrase_times(double ratio)
{
    return scaled(ratio, (const char *const[]){""}, 1);
}

void lines_repair(struct buffer *text, size_t from)
{
    size_t kept = from;
    for (size_t at = from, length; at < text->length; at += length + 1) {
        length = strcspn(text->data + at, "\n");
        bool has_newline = at + length < text->length;
        text_printable(text->data + kept, length + 1, text->data + at, length);
        kept += strlen(text->data + kept);
        text->data[kept] = has_newline ? '\n' : '\0';
        kept += has_newline;
    }
    if (text->data)
        text->data[text->length = kept] = '\0';
}

void shell_quote(struct buffer *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=,.:/@+";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    buffer_printf(out, "%s", quote);
    for (; *word; word++)
        buffer_printf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    buffer_printf(out, "%s", quote);
}

char *printable_copy(const char *text)
{
    char *copy = duplicate_text(text);
    text_copy(copy, strlen(copy) + 1, text);
    return copy;
}

void shell_join(struct buffer *out, const struct strings *words)
{
    for (int i = 0; i < words->count; i++) {
        buffer_printf(out, "%s", i ? " " : "");
        shell_quote(out, words->items[i]);
    }
}
