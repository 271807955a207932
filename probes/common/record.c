#include "probes/common/record.h"

#include "probes/common/bounds.h"

void record_put(struct buffer *out, enum record_type type, struct buffer *payload)
{
    buffer_put_uint(out, type);
    buffer_put_uint(out, payload ? payload->length : 0);
    if (payload) {
        buffer_append(out, payload->data, payload->length);
        buffer_clear(payload);
    }
}

enum record_status record_next(struct cursor *stream, struct record *record)
{
    struct cursor ahead = *stream;
    record->type = cursor_uint(&ahead);
    uint64_t length = cursor_uint(&ahead);
    if (ahead.failed)
        return ahead.at == ahead.end ? RECORD_INCOMPLETE : RECORD_MALFORMED;
    if (length > LIMIT_RECORD_BYTES)
        return RECORD_TOO_LARGE;
    if (length > cursor_left(&ahead))
        return RECORD_INCOMPLETE;
    record->payload = cursor_over(ahead.at, length);
    stream->at = ahead.at + length;
    return RECORD_READ;
}
