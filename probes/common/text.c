#include "probes/common/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

/* Returns the length of the UTF-8 character at `text`, or 0 where there is none. */
static size_t decode(const uint8_t *text, size_t length, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (text[0] < 0x80)
        return 1;
    size_t bytes = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || bytes > length)
        return 0;
    *code &= 0xffU >> (bytes + 1);
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[bytes] || *code > 0x10ffff || surrogate ? 0 : bytes;
}

static bool steers_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void text_printable(char *out, size_t size, const char *text, size_t length)
{
    size_t used = 0;
    for (size_t at = 0; at < length;) {
        uint32_t code;
        size_t bytes = decode((const uint8_t *)text + at, length - at, &code);
        bool safe = bytes && !steers_terminal(code);
        size_t written = safe ? bytes : 1;
        if (used + written >= size)
            break;
        memmove(out + used, safe ? text + at : "?", written);
        used += written;
        at += bytes ? bytes : 1;
    }
    out[used] = '\0';
}

void text_copy(char *out, size_t size, const char *text)
{
    text_printable(out, size, text, strlen(text));
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

bool text_to_int(const char *text, int least, int most, int *value)
{
    int64_t number = 0;
    const char *at = text;
    for (; isdigit((unsigned char)*at) && number <= most; at++)
        number = number * 10 + (*at - '0');
    if (at == text || *at || number < least || number > most)
        return false;
    *value = (int)number;
    return true;
}
