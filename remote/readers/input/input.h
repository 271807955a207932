/* One file as it is being read, and what a reader of a kind of file provides. */
#pragma once

#include "analysis/engine.h"
#include "remote/readers/input/lines.h"

struct input {
    struct model *model;
    struct job_log *log; /* for what the file says of its job */
    const char *name;
    struct lines lines;
    void **gathered; /* what its reader has kept of earlier files; at first NULL */
    bool is_foreign; /* it failed as no kind of file that ranktop reads */
    char *start;     /* the first 64 KiB */
    struct buffer *error;
    int64_t progress_shown_at; /* bytes */
};

struct reader {
    bool (*recognises)(const char *start);
    void (*read)(struct input *input);
    /* For kinds that come as a file for each rank. It frees what was gathered. */
    void (*finish)(struct model *model, void *gathered);
};

char *input_line(struct input *input);                    /* NULL at the end, and after a failure */
const char *input_more(struct input *input, size_t used); /* as lines_more */
/* Keeps the first failure. `line` is 0 where the fault is the whole file's. Returns false. */
bool input_fail(struct input *input, long line, const char *format, ...) PRINTF_LIKE(3);
/* Fails unless `value`, which was written as `text`, can be a wait. */
bool input_check_wait(struct input *input, double value, const char *text);
/* The file's name as a job's: a long path keeps its end. */
const char *input_job(const struct input *input);
