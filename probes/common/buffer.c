#include "probes/common/buffer.h"

#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"

static char *reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->data || buffer->length + extra >= buffer->capacity) {
        buffer->capacity = MAX(2 * buffer->capacity, buffer->length + extra + 64);
        buffer->data = reallocate(buffer->data, buffer->capacity, 1);
    }
    return buffer->data + buffer->length;
}

void buffer_append(struct buffer *buffer, const void *data, size_t length)
{
    if (!length)
        return;
    memcpy(reserve(buffer, length), data, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length > 0) {
        vsnprintf(reserve(buffer, (size_t)length), (size_t)length + 1, format, arguments);
        buffer->length += (size_t)length;
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_put_uint(struct buffer *buffer, uint64_t value)
{
    uint8_t bytes[10];
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (uint8_t)(value | 0x80);
    bytes[length++] = (uint8_t)value;
    buffer_append(buffer, bytes, length);
}

void buffer_put_int(struct buffer *buffer, int64_t value)
{
    buffer_put_uint(buffer, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void buffer_put_string(struct buffer *buffer, const char *text)
{
    buffer_put_uint(buffer, strlen(text));
    buffer_append(buffer, text, strlen(text));
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    if (!length)
        return;
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

void buffer_clear(struct buffer *buffer)
{
    buffer_consume(buffer, buffer->length);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->length ? buffer->data : "";
}

char *buffer_release(struct buffer *buffer)
{
    char *text = duplicate_text(buffer_text(buffer));
    buffer_free(buffer);
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

struct cursor cursor_over(const void *data, size_t length)
{
    const uint8_t *start = length ? data : (const void *)"";
    return (struct cursor){start, start + length, false};
}

size_t cursor_left(const struct cursor *cursor)
{
    return cursor->failed ? 0 : (size_t)(cursor->end - cursor->at);
}

uint64_t cursor_uint(struct cursor *cursor)
{
    uint64_t value = 0;
    size_t most = MIN(cursor_left(cursor), 10);
    for (size_t i = 0; i < most; i++) {
        uint8_t byte = cursor->at[i];
        if (i == 9 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80) {
            cursor->at += i + 1;
            return value;
        }
    }
    cursor->at += most; /* record_next tells a number that was cut short by where this stops */
    cursor->failed = true;
    return 0;
}

int64_t cursor_int(struct cursor *cursor)
{
    uint64_t folded = cursor_uint(cursor);
    return (int64_t)(folded & 1 ? ~(folded >> 1) : folded >> 1);
}

static uint64_t bounded(struct cursor *cursor, uint64_t most)
{
    uint64_t value = cursor_uint(cursor);
    if (value <= most)
        return value;
    cursor->failed = true;
    return 0;
}

int cursor_up_to(struct cursor *cursor, int most)
{
    return (int)bounded(cursor, (uint64_t)most);
}

int64_t cursor_time(struct cursor *cursor)
{
    uint64_t value = cursor_uint(cursor);
    return (int64_t)MIN(value, UINT64_C(1) << 60);
}

void cursor_bytes(struct cursor *cursor, void *out, size_t length)
{
    if (length > cursor_left(cursor)) {
        cursor->failed = true;
        memset(out, 0, length);
        return;
    }
    memcpy(out, cursor->at, length);
    cursor->at += length;
}

struct cursor cursor_slice(struct cursor *cursor)
{
    uint64_t length = cursor_uint(cursor);
    if (length > cursor_left(cursor)) {
        cursor->failed = true;
        length = 0;
    }
    struct cursor slice = cursor_over(cursor->at, length);
    cursor->at += length;
    return slice;
}

void cursor_text(struct cursor *cursor, char *out, size_t size)
{
    struct cursor slice = cursor_slice(cursor);
    text_printable(out, size, (const char *)slice.at, cursor_left(&slice));
}
