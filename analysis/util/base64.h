#pragma once

#include "probes/common/buffer.h"

void base64_encode(struct buffer *out, const uint8_t *bytes, size_t length);
void base64_decode(struct buffer *out, const char *text); /* up to the first other character */
