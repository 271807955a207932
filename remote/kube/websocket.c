#include "remote/kube/websocket.h"

#include <sys/random.h>

#include "analysis/util/base64.h"
#include "probes/common/bounds.h"

enum { FINAL = 0x80, RESERVED = 0x70, OPCODE = 0x0f, MASKED = 0x80 };
enum { LONGEST_SHORT = 125, LENGTH_IN_2 = 126, LENGTH_IN_8 = 127 };

/* It only keeps caches from taking frames for requests, so zeros would do under TLS. */
static void fill_randomly(uint8_t *bytes, size_t length)
{
    (void)!getrandom(bytes, length, GRND_NONBLOCK);
}

void websocket_write_key(struct buffer *out)
{
    uint8_t key[16] = {0};
    fill_randomly(key, sizeof key);
    base64_encode(out, key, sizeof key);
}

void websocket_put(struct buffer *out, enum websocket_opcode opcode, struct cursor payload)
{
    uint64_t length = cursor_left(&payload);
    int extra = length <= LONGEST_SHORT ? 0 : length <= UINT16_MAX ? 2 : 8;
    uint8_t head[10] = {FINAL | opcode, MASKED | (!extra       ? (uint8_t)length
                                                  : extra == 2 ? LENGTH_IN_2
                                                               : LENGTH_IN_8)};
    for (int i = 0; i < extra; i++)
        head[2 + i] = (uint8_t)(length >> 8 * (extra - 1 - i));
    uint8_t mask[4] = {0};
    fill_randomly(mask, sizeof mask);
    buffer_append(out, head, 2 + (size_t)extra);
    buffer_append(out, mask, sizeof mask);
    size_t start = out->length;
    buffer_append(out, payload.at, length);
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)out->data)[start + i] ^= mask[i % 4];
}

enum websocket_status websocket_next(struct cursor *stream, struct websocket_frame *frame)
{
    const uint8_t *at = stream->at;
    size_t left = cursor_left(stream);
    if (left < 2)
        return WEBSOCKET_INCOMPLETE;
    if (at[0] & RESERVED || at[1] & MASKED)
        return WEBSOCKET_MALFORMED;
    size_t head = 2 + (at[1] == LENGTH_IN_2 ? 2 : at[1] == LENGTH_IN_8 ? 8 : 0);
    uint64_t length = head == 2 ? at[1] : 0;
    if (left < head)
        return WEBSOCKET_INCOMPLETE;
    for (size_t i = 2; i < head; i++)
        length = length << 8 | at[i];
    if (length > ((at[0] & OPCODE) >= WEBSOCKET_CLOSE ? LONGEST_SHORT : LIMIT_RECORD_BYTES))
        return WEBSOCKET_MALFORMED;
    if (left - head < length)
        return WEBSOCKET_INCOMPLETE;
    *frame = (struct websocket_frame){at[0] & OPCODE, cursor_over(at + head, length)};
    stream->at += head + length;
    return WEBSOCKET_READ;
}
