#include "remote/readers/input/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "probes/common/bounds.h"

enum { CHUNK = 1 << 16 };

static void decode(struct lines *lines)
{
    char out[CHUNK], *from = lines->undecoded.data;
    size_t left = lines->undecoded.length;
    for (bool more = left > 0; more;) {
        char *to = out;
        size_t room = sizeof out;
        bool stopped = iconv(lines->converter, &from, &left, &to, &room) == (size_t)-1;
        if (stopped && errno == EILSEQ)
            lines->problem = "it is not valid UTF-16";
        more = stopped && errno == E2BIG;
        buffer_append(&lines->text, out, sizeof out - room);
    }
    buffer_consume(&lines->undecoded, lines->undecoded.length - left);
}

static void read_more(struct lines *lines)
{
    char bytes[CHUNK];
    int got = gzread(lines->file, bytes, sizeof bytes), code;
    if (got <= 0) {
        gzerror(lines->file, &code);
        lines->is_cut = code == Z_BUF_ERROR;
        if (got < 0 && !lines->is_cut)
            lines->problem = code != Z_ERRNO   ? "its compressed data is damaged"
                             : errno == EISDIR ? "it is a folder: name the files in it"
                                               : strerror(errno);
        lines->ended = true;
        return;
    }
    lines->bytes_read = MAX(gzoffset(lines->file), 0);
    buffer_append(lines->converter ? &lines->undecoded : &lines->text, bytes, (size_t)got);
    if (lines->converter)
        decode(lines);
}

/* UTF-16 shows by its mark or, since these files start with ASCII, by where the zeros are. */
static void find_encoding(struct lines *lines)
{
    while (lines->text.length < 4 && !lines->ended)
        read_more(lines);
    const uint8_t *start = (const uint8_t *)buffer_text(&lines->text);
    const char *encoding = NULL;
    if (lines->text.length >= 4 && ((start[0] == 0xff && start[1] == 0xfe) ||
                                    (start[0] && !start[1] && start[2] && !start[3])))
        encoding = "UTF-16LE";
    else if (lines->text.length >= 4 && ((start[0] == 0xfe && start[1] == 0xff) ||
                                         (!start[0] && start[1] && !start[2] && start[3])))
        encoding = "UTF-16BE";
    if (encoding) {
        iconv_t converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)converter == -1) {
            lines->problem = "this system cannot convert UTF-16: save it as UTF-8";
            return;
        }
        lines->converter = converter;
        lines->undecoded = lines->text;
        lines->text = (struct buffer){0};
        decode(lines);
    }
    if (strncmp(buffer_text(&lines->text), "\xef\xbb\xbf", 3) == 0)
        lines->next = 3;
    lines->has_feeds = strchr(buffer_text(&lines->text), '\n');
}

void lines_open(struct lines *lines, const char *path)
{
    *lines = (struct lines){0};
    lines->fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    lines->file = lines->fd < 0 ? NULL : gzdopen(lines->fd, "rb");
    if (!lines->file)
        lines->problem = strerror(errno);
    else
        find_encoding(lines);
}

/* Returns the length of the line, which is all that is left where it has no ending yet. */
static size_t line_length(const struct lines *lines, size_t known)
{
    const char *start = buffer_text(&lines->text) + lines->next;
    size_t left = lines->text.length - lines->next;
    while ((known += strcspn(start + known, "\r\n")) < left && !start[known])
        known++; /* a crash can leave zeros in a log */
    return known;
}

char *lines_next(struct lines *lines)
{
    size_t length = 0;
    while (!lines->problem) {
        length = line_length(lines, length);
        if (length > LIMIT_RECORD_BYTES)
            lines->problem = "a line is over the limit of 16 MiB";
        /* One byte past the ending tells CR from CRLF. */
        if (lines->next + length + 1 < lines->text.length || lines->ended)
            break;
        buffer_consume(&lines->text, lines->next);
        lines->next = 0;
        read_more(lines);
    }
    if (lines->problem || lines->next == lines->text.length)
        return NULL;
    char *line = lines->text.data + lines->next;
    lines->unterminated = !line[length];
    bool has_both = line[length] == '\r' && line[length + 1] == '\n';
    lines->number += !lines->is_redrawn;
    lines->is_redrawn = lines->has_feeds && line[length] == '\r' && !has_both;
    lines->has_feeds |= line[length] == '\n';
    lines->next += length + !lines->unterminated + has_both;
    line[length] = '\0';
    for (char *zero = line; (zero = memchr(zero, '\0', length - (size_t)(zero - line)));)
        *zero = '\x01';
    return line;
}

const char *lines_peek(struct lines *lines)
{
    while (lines->text.length - lines->next < CHUNK && !lines->ended && !lines->problem)
        read_more(lines);
    return buffer_text(&lines->text) + lines->next;
}

const char *lines_more(struct lines *lines, size_t used)
{
    buffer_consume(&lines->text, lines->next + used);
    lines->next = 0;
    size_t left = lines->text.length;
    if (left > LIMIT_RECORD_BYTES)
        lines->problem = "one of its values is over the limit of 16 MiB";
    /* What is left is searched again, so it must at least double. */
    while (lines->text.length <= 2 * left && !lines->ended && !lines->problem)
        read_more(lines);
    return lines->text.length > left && !lines->problem ? lines->text.data : NULL;
}

void lines_close(struct lines *lines)
{
    if (lines->file)
        gzclose(lines->file);
    if (lines->converter)
        iconv_close(lines->converter);
    buffer_free(&lines->text);
    buffer_free(&lines->undecoded);
}

char *text_tidy(char *text)
{
    char *to = strpbrk(text, "\x1b\xc2");
    if (!to)
        return text;
    for (const char *from = to; *from;) {
        if (from[0] == '\x1b' && from[1] == '[') {
            from += 2 + strspn(from + 2, "0123456789;");
            from += *from == 'm' || *from == 'K';
        } else if (from[0] == '\xc2' && from[1] == '\xa0') {
            *to++ = ' ';
            from += 2;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return text;
}
