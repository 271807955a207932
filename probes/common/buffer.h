/* A growing buffer to write into, and a checked cursor to read untrusted bytes with. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#include "probes/common/basics.h"

/* All zero is an empty buffer. Once it has data, a NUL follows the data. */
struct buffer {
    char *data;
    size_t length, capacity;
};

void buffer_append(struct buffer *buffer, const void *data, size_t length);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);
void buffer_put_uint(struct buffer *buffer, uint64_t value);
void buffer_put_int(struct buffer *buffer, int64_t value);
void buffer_put_string(struct buffer *buffer, const char *text);
void buffer_consume(struct buffer *buffer, size_t length); /* drops bytes from the front */
void buffer_clear(struct buffer *buffer);
const char *buffer_text(const struct buffer *buffer); /* "" when empty */
char *buffer_release(struct buffer *buffer);          /* the text, for the caller to free */
void buffer_free(struct buffer *buffer);

/* A read past the end or out of range sets `failed` and yields zeros, so check once at the end. */
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

struct cursor cursor_over(const void *data, size_t length);
size_t cursor_left(const struct cursor *cursor); /* 0 once it has failed */
uint64_t cursor_uint(struct cursor *cursor);
int64_t cursor_int(struct cursor *cursor);
int cursor_up_to(struct cursor *cursor, int most);
int64_t cursor_time(struct cursor *cursor); /* small enough that sums do not overflow */
void cursor_bytes(struct cursor *cursor, void *out, size_t length);
struct cursor cursor_slice(struct cursor *cursor); /* a length and that many bytes */
/* A string, made printable and cut to fit. */
void cursor_text(struct cursor *cursor, char *out, size_t size);
