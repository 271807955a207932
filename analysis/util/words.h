/* Lists of strings, and quantities as people read them. */
#pragma once

#include "probes/common/buffer.h"

struct strings {
    char **items;
    int count;
};

void strings_add(struct strings *list, const char *text);
void strings_add_all(struct strings *list, const struct strings *more);
void strings_add_words(struct strings *list, const char *words); /* which spaces separate */
void strings_add_option(struct strings *list, const char *flag,
                        const char *value); /* unless NULL */
void strings_add_options(struct strings *list, const char *flag, const struct strings *values);
void strings_add_once(struct strings *list, const char *text);
void strings_addf(struct strings *list, const char *format, ...) PRINTF_LIKE(2);
void strings_take(struct strings *list, struct buffer *text);   /* adds `text` and frees it */
int strings_find(const struct strings *list, const char *text); /* -1 where it is absent */
void strings_free(struct strings *list);
/* "a, b, c and 5 more" */
void strings_describe(struct buffer *out, const struct strings *list);

char *printable_copy(const char *text); /* for the caller to free */

/* Returned by value, so that several fit in one printf. */
struct phrase {
    char text[48];
};

struct phrase phrase_time(double nanoseconds);              /* "9.4 ms" */
struct phrase phrase_number(double value);                  /* "7.4G" */
struct phrase phrase_bit_rate(double gigabytes_per_second); /* "390 Gb/s", or "-" for NaN */
struct phrase phrase_times(double ratio);                   /* "6.7" or "240" */

/* A printf precision can cut a character in two. This makes what follows `from` whole text again.
 */
void lines_repair(struct buffer *text, size_t from);

/* Appends `word` so that a shell reads it back as it is. */
void shell_quote(struct buffer *out, const char *word);
void shell_join(struct buffer *out, const struct strings *words); /* each one quoted */
