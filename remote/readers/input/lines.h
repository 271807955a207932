/*
 * A text file, a line at a time, in bounded memory. It takes files as people save them: with any
 * line ending, a byte-order mark, as UTF-16, or gzipped.
 */
#pragma once

#include <iconv.h>

#include "probes/common/buffer.h"

struct lines {
    int fd;
    struct gzFile_s *file;
    struct buffer text, undecoded;
    size_t next;       /* where in `text` the next line begins */
    iconv_t converter; /* NULL for UTF-8 */
    bool ended;
    bool is_cut;                /* its compressed data stops short */
    int64_t bytes_read;         /* of the file as it is stored; 0 for a pipe */
    long number;                /* of the line last returned, as grep -n has it */
    bool has_feeds, is_redrawn; /* in a file with line feeds, a bare return starts no new number */
    bool unterminated;          /* the line last returned had no line ending */
    const char *problem;        /* why lines_next gave NULL, unless the file ended */
};

void lines_open(struct lines *lines, const char *path); /* "-" is standard input */
char *lines_next(struct lines *lines); /* the caller may change it; valid until the next call */
/* The text that has not been returned yet: at least 64 KiB of it, where there is that much. */
const char *lines_peek(struct lines *lines);
/* Drops `used` bytes of that text and reads on. Gives the text again, or NULL where it has ended.
 */
const char *lines_more(struct lines *lines, size_t used);
void lines_close(struct lines *lines);

/* Undoes, in place, what copying from a terminal or a web page does: colours and hard spaces. */
char *text_tidy(char *text);
