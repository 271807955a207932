#include "probes/common/step_lines.h"

enum { BYTES_IN_LINE = 1000, FLIP = 0x40 }; /* Slurm cuts a line at 1024 */

void step_lines_encode(struct buffer *out, const char *bytes, size_t length)
{
    for (const char *end = bytes + length; bytes < end;) {
        char line[BYTES_IN_LINE + 2] = {STEP_LINE_DATA};
        size_t used = 1;
        for (; bytes < end && used < BYTES_IN_LINE; bytes++) {
            bool is_special = *bytes == '\n' || *bytes == STEP_LINE_DATA;
            if (is_special)
                line[used++] = STEP_LINE_DATA;
            line[used++] = (char)(*bytes ^ (is_special ? FLIP : 0));
        }
        line[used++] = '\n';
        buffer_append(out, line, used);
    }
}

void step_lines_decode(struct buffer *out, const char *line, size_t length)
{
    size_t kept = out->length;
    buffer_append(out, line, length);
    for (size_t at = 0; at < length; at++) {
        bool is_special = line[at] == STEP_LINE_DATA && at + 1 < length;
        at += is_special;
        out->data[kept++] = (char)(line[at] ^ (is_special ? FLIP : 0));
    }
    if (length)
        out->data[out->length = kept] = '\0';
}
