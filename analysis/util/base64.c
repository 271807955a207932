#include "analysis/util/base64.h"

#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const uint8_t *bytes, size_t length)
{
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < length ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_append(out, at + i <= length ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
    }
}

void base64_decode(struct buffer *out, const char *text)
{
    uint32_t group = 0;
    int bits = 0;
    for (const char *digit; *text && (digit = strchr(digits, *text)); text++) {
        group = group << 6 | (uint32_t)(digit - digits);
        if ((bits += 6) >= 8)
            buffer_append(out, &(uint8_t){(uint8_t)(group >> (bits -= 8))}, 1);
    }
}
