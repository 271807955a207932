/* RFC 6455's frames, for a client. Most systems' libcurl is built without them. */
#pragma once

#include "probes/common/buffer.h"

enum websocket_opcode {
    WEBSOCKET_CONTINUES = 0,
    WEBSOCKET_BINARY = 2,
    WEBSOCKET_CLOSE = 8, /* this and later ones are control frames */
    WEBSOCKET_PING = 9,
    WEBSOCKET_PONG = 10,
};

struct websocket_frame {
    int opcode;
    struct cursor payload;
};

enum websocket_status { WEBSOCKET_READ, WEBSOCKET_INCOMPLETE, WEBSOCKET_MALFORMED };

void websocket_write_key(struct buffer *out); /* a value for Sec-WebSocket-Key */
void websocket_put(struct buffer *out, enum websocket_opcode opcode, struct cursor payload);
/* Moves `stream` past a frame that it has read. */
enum websocket_status websocket_next(struct cursor *stream, struct websocket_frame *frame);
